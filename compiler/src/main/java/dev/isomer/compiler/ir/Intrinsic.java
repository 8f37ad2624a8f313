package dev.isomer.compiler.ir;

/** An operation that no algorithm names, and that lowering uses only where the {@link Machine} has it. */
public enum Intrinsic {
    /** Each lane takes the lane of the first operand that the second names, modulo the number of lanes. */
    PERMUTE
}
