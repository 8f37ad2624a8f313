/** Models the speed of the {@code neon} target's code with {@code llvm-mca}, on any machine. Nothing here is timed. */
package dev.isomer.bench.neon;
