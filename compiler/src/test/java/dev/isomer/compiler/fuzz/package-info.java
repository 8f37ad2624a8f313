/**
 * Random algorithms under random legal schedules, compared with the interpreter by bits. A case is a function of its
 * {@code Choices}, so a seed rebuilds it, and simpler choices shrink it.
 */
package dev.isomer.compiler.fuzz;
