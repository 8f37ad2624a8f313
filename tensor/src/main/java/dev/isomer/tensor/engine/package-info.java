/**
 * What stands behind the exported interfaces. A {@link dev.isomer.tensor.engine.Vocabulary} turns each op into a call of
 * a kernel; a {@link dev.isomer.tensor.engine.Session} runs that call at once, and a graph keeps it for a program that runs many times.
 */
package dev.isomer.tensor.engine;
