/**
 * What turns a graph into the kernel calls that run. {@link dev.isomer.tensor.passes.Passes} lists the passes. The first rewrite the IR,
 * lowering then chooses strides and kernels, and the last rewrite those calls. All work on symbolic sizes, so they run once.
 */
package dev.isomer.tensor.passes;
