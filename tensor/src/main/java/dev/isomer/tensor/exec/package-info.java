/**
 * What runs ops and graphs: contexts, the kernel cache, and programs. A program traces its graph and runs the passes once, and numbers the
 * plan's sizes and calls in a {@code GraphIndex}. For each set of sizes, a {@code BoundProgram} then places the tensors in the workspace, picks
 * each kernel's size class, checks the launches, and finds or builds a task graph. What differs between a CPU and a GPU is behind
 * {@code TensorDevice}.
 */
package dev.isomer.tensor.exec;
