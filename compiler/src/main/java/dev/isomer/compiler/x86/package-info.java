/**
 * The {@code avx2} and {@code avx512} back ends, for the System V calling convention. Selection turns the loop IR into
 * instructions on virtual registers, allocation assigns and spills them, and iced-x86 encodes the result into pages that
 * are mapped writable and then executable. Nothing outside this package knows x86.
 */
package dev.isomer.compiler.x86;
