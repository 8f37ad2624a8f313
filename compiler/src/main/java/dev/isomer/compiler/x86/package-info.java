/**
 * The {@code avx2} and {@code avx512} back ends. Selection turns the loop IR into
 * instructions on virtual registers, and iced-x86 encodes them once they are allocated.
 * Nothing outside this package knows x86.
 */
package dev.isomer.compiler.x86;
