/**
 * From a trace to StableHLO text. {@link dev.isomer.tensor.stablehlo.StableHlo} writes the module, {@code Translations}
 * is the table of ops, and {@code Operands} turns strided views into values. Text is written as it is made.
 */
package dev.isomer.tensor.stablehlo;
