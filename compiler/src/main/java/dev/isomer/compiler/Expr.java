package dev.isomer.compiler;

import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/**
 * An immutable f32 or i32 expression.
 *
 * <p>Floats follow IEEE 754 with rounding to nearest and subnormals kept; integers wrap. Both operands of an operation
 * have one type, and an {@code int} literal takes the type of the other side. A comparison gives the integer 1 or 0, and
 * every comparison with NaN is false except {@link #ne}.
 */
public sealed interface Expr permits Axis, Param, Node {
    /** Returns an f32 constant. */
    static Expr of(float value) {
        return Nodes.constant(value);
    }

    /** Returns an i32 constant. */
    static Expr of(int value) {
        return Nodes.constant(value);
    }

    /** Returns {@code a * b + c} with one rounding. Nothing else ever fuses a multiply and an add. */
    static Expr fma(Expr a, Expr b, Expr c) {
        return Nodes.apply(Op.FMA, a, b, c);
    }

    /** Returns {@code then} where the integer {@code condition} is not 0. Both sides must be safe to load. */
    static Expr select(Expr condition, Expr then, Expr otherwise) {
        return Nodes.select(condition, then, otherwise);
    }

    /**
     * Returns {@code scale} times the sum of the products of corresponding bytes. Each of up to 64 words holds four bytes,
     * from 0 to 255 in {@code unsigned} and from −128 to 127 in {@code signed}. The sum is exact, and the product wraps.
     *
     * <p>It is fastest where a mask shows that the unsigned bytes are small, and the scale is loaded from a byte.
     */
    static Expr dotBytes(List<Expr> unsigned, List<Expr> signed, Expr scale) {
        return Nodes.dot(unsigned, signed, scale);
    }

    /** Returns the type of the value. */
    ScalarType type();

    /** Returns whether this is a float rather than an integer. */
    default boolean isFloat() {
        return type().isFloat();
    }

    /** Returns the sum. */
    default Expr add(Expr other) {
        return Nodes.apply(Op.ADD, this, other);
    }

    /** Returns the sum. */
    default Expr add(int other) {
        return add(Nodes.literal(this, other));
    }

    /** Returns the sum. */
    default Expr add(float other) {
        return add(of(other));
    }

    /** Returns the difference. */
    default Expr sub(Expr other) {
        return Nodes.apply(Op.SUB, this, other);
    }

    /** Returns the difference. */
    default Expr sub(int other) {
        return sub(Nodes.literal(this, other));
    }

    /** Returns the difference. */
    default Expr sub(float other) {
        return sub(of(other));
    }

    /** Returns the product. */
    default Expr mul(Expr other) {
        return Nodes.apply(Op.MUL, this, other);
    }

    /** Returns the product. */
    default Expr mul(int other) {
        return mul(Nodes.literal(this, other));
    }

    /** Returns the product. */
    default Expr mul(float other) {
        return mul(of(other));
    }

    /** Returns the quotient. An integer quotient rounds down, and is 0 for a divisor of 0. */
    default Expr div(Expr other) {
        return Nodes.apply(Op.DIV, this, other);
    }

    /** Returns the quotient, as {@link #div(Expr)} does. */
    default Expr div(int other) {
        return div(Nodes.literal(this, other));
    }

    /** Returns the quotient. */
    default Expr div(float other) {
        return div(of(other));
    }

    /** Returns the integer remainder, which has the divisor's sign, and is 0 for a divisor of 0. */
    default Expr mod(Expr other) {
        return Nodes.apply(Op.MOD, this, other);
    }

    /** Returns the integer remainder, as {@link #mod(Expr)} does. */
    default Expr mod(int other) {
        return mod(of(other));
    }

    /** Returns the smaller value as {@link Math#min} does: NaN if either is, and −0 below +0. */
    default Expr min(Expr other) {
        return Nodes.apply(Op.MIN, this, other);
    }

    /** Returns the larger value as {@link Math#max} does: NaN if either is, and +0 above −0. */
    default Expr max(Expr other) {
        return Nodes.apply(Op.MAX, this, other);
    }

    /** Returns the negation. */
    default Expr neg() {
        return isFloat() ? Nodes.apply(Op.NEG, this) : of(0).sub(this);
    }

    /** Returns the magnitude. */
    default Expr abs() {
        return isFloat() ? Nodes.apply(Op.ABS, this) : max(neg());
    }

    /** Returns the correctly rounded square root. */
    default Expr sqrt() {
        return Nodes.apply(Op.SQRT, this);
    }

    /** Returns the bitwise and, which also joins two comparisons. */
    default Expr and(Expr other) {
        return Nodes.apply(Op.AND, this, other);
    }

    /** Returns the bitwise and. */
    default Expr and(int other) {
        return and(of(other));
    }

    /** Returns the bitwise or. */
    default Expr or(Expr other) {
        return Nodes.apply(Op.OR, this, other);
    }

    /** Returns the bitwise exclusive or. */
    default Expr xor(Expr other) {
        return Nodes.apply(Op.XOR, this, other);
    }

    /** Shifts left by the low five bits of {@code count}, as Java's {@code <<} does. */
    default Expr shiftLeft(Expr count) {
        return Nodes.apply(Op.SHL, this, count);
    }

    /** Shifts left, as Java's {@code <<} does. */
    default Expr shiftLeft(int count) {
        return shiftLeft(of(count));
    }

    /** Shifts right, as Java's {@code >>} does. */
    default Expr shiftRight(Expr count) {
        return Nodes.apply(Op.SHR, this, count);
    }

    /** Shifts right, as Java's {@code >>} does. */
    default Expr shiftRight(int count) {
        return shiftRight(of(count));
    }

    /** Shifts zeros in from the left, as Java's {@code >>>} does. */
    default Expr shiftRightUnsigned(Expr count) {
        return Nodes.apply(Op.USHR, this, count);
    }

    /** Shifts zeros in from the left, as Java's {@code >>>} does. */
    default Expr shiftRightUnsigned(int count) {
        return shiftRightUnsigned(of(count));
    }

    /** Returns whether this is less than {@code other}. */
    default Expr lt(Expr other) {
        return Nodes.compare(Comparison.LT, this, other);
    }

    /** Returns whether this is at most {@code other}. */
    default Expr le(Expr other) {
        return Nodes.compare(Comparison.LE, this, other);
    }

    /** Returns whether this is greater than {@code other}. */
    default Expr gt(Expr other) {
        return other.lt(this);
    }

    /** Returns whether this is at least {@code other}. */
    default Expr ge(Expr other) {
        return other.le(this);
    }

    /** Returns whether the two are equal. The two zeros are. */
    default Expr eq(Expr other) {
        return Nodes.compare(Comparison.EQ, this, other);
    }

    /** Returns whether the two differ. NaN differs from itself. */
    default Expr ne(Expr other) {
        return Nodes.compare(Comparison.NE, this, other);
    }

    /** Converts to the nearest float. */
    default Expr toFloat() {
        return isFloat() ? this : Nodes.apply(Op.TO_FLOAT, this);
    }

    /** Converts as Java's cast does: towards zero, NaN to 0, and overflow to the nearest bound. */
    default Expr toInt() {
        return isFloat() ? Nodes.apply(Op.TO_INT, this) : this;
    }

    /** Returns a float's bits as an integer. Every NaN gives {@code 0x7fc00000}. */
    default Expr toBits() {
        return Nodes.apply(Op.TO_BITS, this);
    }

    /** Returns the float that has this integer's bits. */
    default Expr fromBits() {
        return Nodes.apply(Op.FROM_BITS, this);
    }
}
