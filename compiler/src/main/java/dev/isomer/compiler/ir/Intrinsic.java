package dev.isomer.compiler.ir;

/** An operation that no algorithm names, and that lowering uses only where the {@link Machine} has it. */
public enum Intrinsic {
    /** Each lane takes the lane of the first operand that the second names, modulo the number of lanes. */
    PERMUTE,
    /** The same from the first two operands, taken as one vector of twice the lanes, by the third. */
    PERMUTE_PAIR,
    /** Each 16-bit half takes the sum of two products of unsigned and signed bytes. Lowering uses it only where that cannot saturate. */
    MULTIPLY_BYTES,
    /** Adds 16-bit halves, which wrap. */
    ADD_SHORTS,
    /** Each lane takes the sum of the two products of its signed 16-bit halves. */
    MULTIPLY_SHORTS,
    /** Adds to the first operand that sum for the second and the third. It wraps. */
    DOT_SHORTS,
    /** Adds to the first operand the four products of the unsigned bytes of the second and the signed ones of the third. */
    DOT_BYTES,
    /** The same where the bytes of both are signed. */
    DOT_SIGNED_BYTES,
    /** Adds to the 16-bit halves of the first operand the products of the signed bytes in the lower half of the other two. */
    ADD_LOW_PRODUCTS,
    /** The same for the bytes in their upper half. */
    ADD_HIGH_PRODUCTS,
    /** Each lane takes the sum of four signed 16-bit numbers, from the two operands taken as one vector. */
    SUM_SHORTS,
    /** Counts the bits that are set in each lane. */
    COUNT_BITS,
    /** Replaces each byte of the first operand, which is below 16, by that byte of the other two, which are i64 scalars. */
    SHUFFLE_BYTES,
    /** Moves the upper half of the 32-bit lanes to the lower. Every machine with vectors has it. */
    UPPER_HALF,
    /** Joins the lower halves of two 32-bit vectors. Every machine with vectors has it. */
    JOIN_HALVES
}
