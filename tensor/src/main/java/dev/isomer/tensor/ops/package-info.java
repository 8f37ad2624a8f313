/**
 * The op library: a file for each op or small family, with its shape rule, its lowering to kernel calls, its algorithm and its
 * StableHLO. {@link dev.isomer.tensor.ops.OpLibrary} turns each method of {@link dev.isomer.tensor.Ops} into one of them, for contexts and
 * graphs alike.
 */
package dev.isomer.tensor.ops;
