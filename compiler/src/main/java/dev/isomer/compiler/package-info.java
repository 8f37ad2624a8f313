/**
 * The two languages of one kernel.
 *
 * <p>An {@link dev.isomer.compiler.Algorithm} says what is computed: {@link dev.isomer.compiler.Stage}s, each an {@link
 * dev.isomer.compiler.Expr} of its {@link dev.isomer.compiler.Axis axes} that reads {@link dev.isomer.compiler.Input}s and
 * earlier stages, and folds over {@link dev.isomer.compiler.Range}s. A {@link dev.isomer.compiler.LoopSchedule} says how
 * its loops run on a {@link dev.isomer.compiler.Target}, and cannot change a bit of the result. A context of the tensor
 * module compiles and runs the two.
 */
package dev.isomer.compiler;
