package dev.isomer.runtime.task;

import java.util.List;

/**
 * What one worker did, in order.
 *
 * @param thread its thread's name, or nothing if it never turned up
 * @param length how many steps it took, whether or not they are all here
 */
record WorkerLog(String thread, int length, List<JournalEntry> steps) {}
