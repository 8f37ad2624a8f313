package dev.isomer.tensor.graph;

import dev.isomer.compiler.call.CompiledKernel;

/** Gathers the kernels between two ops in Java into a task graph. */
interface Stretch {
    void add(GraphNode node, CompiledKernel kernel);

    /** Returns what runs them to their end. */
    Runnable freeze();
}
