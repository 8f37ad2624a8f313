/**
 * The op library. Each op checks its operands and returns a {@link dev.isomer.tensor.ops.Call}, whose {@link
 * dev.isomer.tensor.ops.Recipe} gives an algorithm and a loop schedule for it. The schedules are rules of thumb on shapes;
 * the algorithms alone decide the bits.
 */
package dev.isomer.tensor.ops;
