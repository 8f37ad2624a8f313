/**
 * The loop IR, which is all that a back end reads. A {@link dev.isomer.compiler.ir.Routine} is a list of phases, each a
 * tree of {@link dev.isomer.compiler.ir.Stmt}s. They compute typed {@link dev.isomer.compiler.ir.Value}s, scalar or
 * vector, and address memory as a {@link dev.isomer.compiler.ir.Buffer} and a 64-bit {@link
 * dev.isomer.compiler.ir.Index}, which is kept in a canonical form and simplified as it is built.
 */
package dev.isomer.compiler.ir;
