/**
 * What runs ops and graphs: contexts, the kernel cache, and programs. A program traces its graph and runs the passes once. For each set
 * of sizes it then places the tensors in its workspace, picks each kernel's size class, and builds a task graph.
 */
package dev.isomer.tensor.exec;
