/**
 * The {@code neon} back end: AArch64 machine code with 128-bit vectors. It selects instructions for the loop IR, has {@code
 * machine} allocate their registers, and encodes them itself.
 */
package dev.isomer.compiler.aarch64;
