package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;

/** Gathers the kernels between two steps of the host into a task graph. */
interface KernelQueue {
    /** Adds a node, by its number. */
    void add(int node, Launch launch);

    /** Returns what runs them to their end. */
    Runnable freeze();
}
