/**
 * From a schedule to the loop IR. {@link dev.isomer.compiler.lower.Lowering} lists the passes. The first builds the
 * loops from the outside in: nests, register tiles, folds, expressions. Each later one removes something that a back end
 * should not have to know.
 */
package dev.isomer.compiler.lower;
