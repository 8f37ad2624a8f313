/**
 * Kernel calls: what an op is lowered to. A {@link dev.isomer.tensor.kernel.KernelSpec} names an algorithm, a {@link
 * dev.isomer.tensor.kernel.KernelCall} gives it operands, and a {@link dev.isomer.tensor.kernel.Site} runs the call or keeps it.
 */
package dev.isomer.tensor.kernel;
