package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.tensor.passes.KernelNode;

/** Gathers the kernels between two ops in Java into a task graph. */
interface KernelQueue {
    void add(KernelNode node, CompiledKernel kernel);

    /** Returns what runs them to their end. */
    Runnable freeze();
}
