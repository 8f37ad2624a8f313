package dev.isomer.runtime.task;

/** A task's use of {@code [start, end)} of a buffer, which is known by its identity. */
record BufferAccess(int task, Object buffer, long start, long end, boolean writes) {}
