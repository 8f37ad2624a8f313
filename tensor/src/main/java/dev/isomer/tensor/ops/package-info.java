/**
 * The op library. Each op checks its operands and returns a {@link dev.isomer.tensor.ops.Call}, whose {@link
 * dev.isomer.tensor.ops.Recipe} gives its algorithm. No op has a schedule of its own: the planner chooses them all.
 */
package dev.isomer.tensor.ops;
