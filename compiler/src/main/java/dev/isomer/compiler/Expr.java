package dev.isomer.compiler;

import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * An immutable expression of one {@link ScalarType}.
 *
 * <p>Floats follow IEEE 754 with rounding to nearest and subnormals kept; integers wrap. Both operands of an operation
 * have one type, and a literal takes the type of the other side. A comparison gives the i32 1 or 0, and
 * every comparison with NaN is false except {@link #ne}.
 */
public sealed interface Expr permits Axis, Param, Node {
    /** Returns an f32 constant. Java brings a {@code long} here too: for an i64, use {@link #ofLong}. */
    static Expr of(float value) {
        return Nodes.constant(value);
    }

    /** Returns an i32 constant. */
    static Expr of(int value) {
        return Nodes.constant(value);
    }

    /** Returns an f64 constant. */
    static Expr of(double value) {
        return Nodes.literal(ScalarType.F64, value);
    }

    /** Returns an i64 constant. */
    static Expr ofLong(long value) {
        return Nodes.literal(ScalarType.I64, value);
    }

    /** Returns {@code a * b + c} with one rounding. Nothing else ever fuses a multiply and an add. */
    static Expr fma(Expr a, Expr b, Expr c) {
        return Nodes.apply(Op.FMA, a, b, c);
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(double a, Expr b, Expr c) {
        return fma(Nodes.literal(b.type(), a), b, c);
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(Expr a, double b, Expr c) {
        return fma(a, Nodes.literal(a.type(), b), c);
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(double a, double b, Expr c) {
        return fma(Nodes.literal(c.type(), a), Nodes.literal(c.type(), b), c);
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(Expr a, Expr b, double c) {
        return fma(a, b, Nodes.literal(a.type(), c));
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(double a, Expr b, double c) {
        return fma(Nodes.literal(b.type(), a), b, Nodes.literal(b.type(), c));
    }

    /** Returns {@code a * b + c} with one rounding. */
    static Expr fma(Expr a, double b, double c) {
        return fma(a, Nodes.literal(a.type(), b), Nodes.literal(a.type(), c));
    }

    /** Returns {@code then} where the integer {@code condition} is not 0. Both sides are evaluated. */
    static Expr select(Expr condition, Expr then, Expr otherwise) {
        return Nodes.select(condition, then, otherwise);
    }

    /** Selects between an expression and a literal of its type. */
    static Expr select(Expr condition, Expr then, long otherwise) {
        return select(condition, then, Nodes.literal(then.type(), otherwise));
    }

    /** Selects between a literal and an expression, whose type it takes. */
    static Expr select(Expr condition, long then, Expr otherwise) {
        return select(condition, Nodes.literal(otherwise.type(), then), otherwise);
    }

    /** Selects between an expression and a literal of its type. */
    static Expr select(Expr condition, Expr then, double otherwise) {
        return select(condition, then, Nodes.literal(then.type(), otherwise));
    }

    /** Selects between a literal and an expression, whose type it takes. */
    static Expr select(Expr condition, double then, Expr otherwise) {
        return select(condition, Nodes.literal(otherwise.type(), then), otherwise);
    }

    /** Selects between two i32 constants. */
    static Expr select(Expr condition, int then, int otherwise) {
        return select(condition, of(then), of(otherwise));
    }

    /** Selects between two i64 constants. */
    static Expr select(Expr condition, long then, long otherwise) {
        return select(condition, ofLong(then), ofLong(otherwise));
    }

    /** Selects between two f32 constants. */
    static Expr select(Expr condition, float then, float otherwise) {
        return select(condition, of(then), of(otherwise));
    }

    /** Selects between two f64 constants. */
    static Expr select(Expr condition, double then, double otherwise) {
        return select(condition, of(then), of(otherwise));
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

    /** Returns {@link #dotBytes(List, List, Expr)} with a constant scale. */
    static Expr dotBytes(List<Expr> unsigned, List<Expr> signed, int scale) {
        return dotBytes(unsigned, signed, of(scale));
    }

    /** Returns the exact sum of the products of corresponding bytes. Each of up to 64 words holds four, from −128 to 127. */
    static Expr dotSignedBytes(List<Expr> a, List<Expr> b) {
        Nodes.requireWordCounts("dotSignedBytes", a, b);
        Nodes.requireWords("dotSignedBytes", a);
        Nodes.requireWords("dotSignedBytes", b);
        // A signed byte is its low seven bits less 128 times its top one, and neither part can saturate an instruction.
        List<Expr> low = a.stream().map(word -> word.and(0x7f7f7f7f)).toList();
        List<Expr> top = a.stream()
                .map(word -> word.shiftRightUnsigned(7).and(0x01010101))
                .toList();
        return dotBytes(low, b, 1).add(dotBytes(top, b, Byte.MIN_VALUE));
    }

    /**
     * Replaces each of the four bytes of {@code indices} by the entry of a table that its low four bits name. The table is 16
     * bytes in four i32 words, the first entry lowest. It is fastest where all the lanes of a vector have the same table.
     */
    static Expr lookUpBytes(List<Expr> table, Expr indices) {
        return Nodes.lookUp(table, indices);
    }

    /** Returns {@link #lookUpBytes(List, Expr)} in a constant table of 16 bytes. */
    static Expr lookUpBytes(byte[] table, Expr indices) {
        Nodes.require(table.length == 16, "lookUpBytes takes a table of 16 bytes, not " + table.length);
        ByteBuffer words = ByteBuffer.wrap(table).order(ByteOrder.LITTLE_ENDIAN);
        return lookUpBytes(
                List.of(of(words.getInt()), of(words.getInt()), of(words.getInt()), of(words.getInt())), indices);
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
        return add(Nodes.literal(type(), other));
    }

    /** Returns the sum. */
    default Expr add(float other) {
        return add(Nodes.literal(type(), other));
    }

    /** Returns {@link #add(Expr)} of a literal. */
    default Expr add(long other) {
        return add(Nodes.literal(type(), other));
    }

    /** Returns {@link #add(Expr)} of a literal. */
    default Expr add(double other) {
        return add(Nodes.literal(type(), other));
    }

    /** Returns the difference. */
    default Expr sub(Expr other) {
        return Nodes.apply(Op.SUB, this, other);
    }

    /** Returns the difference. */
    default Expr sub(int other) {
        return sub(Nodes.literal(type(), other));
    }

    /** Returns the difference. */
    default Expr sub(float other) {
        return sub(Nodes.literal(type(), other));
    }

    /** Returns {@link #sub(Expr)} of a literal. */
    default Expr sub(long other) {
        return sub(Nodes.literal(type(), other));
    }

    /** Returns {@link #sub(Expr)} of a literal. */
    default Expr sub(double other) {
        return sub(Nodes.literal(type(), other));
    }

    /** Returns the product. */
    default Expr mul(Expr other) {
        return Nodes.apply(Op.MUL, this, other);
    }

    /** Returns the product. */
    default Expr mul(int other) {
        return mul(Nodes.literal(type(), other));
    }

    /** Returns the product. */
    default Expr mul(float other) {
        return mul(Nodes.literal(type(), other));
    }

    /** Returns {@link #mul(Expr)} of a literal. */
    default Expr mul(long other) {
        return mul(Nodes.literal(type(), other));
    }

    /** Returns {@link #mul(Expr)} of a literal. */
    default Expr mul(double other) {
        return mul(Nodes.literal(type(), other));
    }

    /** Returns the quotient. An integer quotient rounds down, and is 0 for a divisor of 0. */
    default Expr div(Expr other) {
        return Nodes.apply(Op.DIV, this, other);
    }

    /** Returns the quotient, as {@link #div(Expr)} does. */
    default Expr div(int other) {
        return div(Nodes.literal(type(), other));
    }

    /** Returns the quotient. */
    default Expr div(float other) {
        return div(Nodes.literal(type(), other));
    }

    /** Returns {@link #div(Expr)} of a literal. */
    default Expr div(long other) {
        return div(Nodes.literal(type(), other));
    }

    /** Returns {@link #div(Expr)} of a literal. */
    default Expr div(double other) {
        return div(Nodes.literal(type(), other));
    }

    /** Returns the integer remainder, which has the divisor's sign, and is 0 for a divisor of 0. */
    default Expr mod(Expr other) {
        return Nodes.apply(Op.MOD, this, other);
    }

    /** Returns the integer remainder, as {@link #mod(Expr)} does. */
    default Expr mod(int other) {
        return mod(Nodes.literal(type(), other));
    }

    /** Returns {@link #mod(Expr)} of a literal. */
    default Expr mod(long other) {
        return mod(Nodes.literal(type(), other));
    }

    /** Returns the smaller value as {@link Math#min} does: NaN if either is, and −0 below +0. */
    default Expr min(Expr other) {
        return Nodes.apply(Op.MIN, this, other);
    }

    /** Returns {@link #min(Expr)} of a literal. */
    default Expr min(long other) {
        return min(Nodes.literal(type(), other));
    }

    /** Returns {@link #min(Expr)} of a literal. */
    default Expr min(double other) {
        return min(Nodes.literal(type(), other));
    }

    /** Returns the larger value as {@link Math#max} does: NaN if either is, and +0 above −0. */
    default Expr max(Expr other) {
        return Nodes.apply(Op.MAX, this, other);
    }

    /** Returns {@link #max(Expr)} of a literal. */
    default Expr max(long other) {
        return max(Nodes.literal(type(), other));
    }

    /** Returns {@link #max(Expr)} of a literal. */
    default Expr max(double other) {
        return max(Nodes.literal(type(), other));
    }

    /** Returns the negation. */
    default Expr neg() {
        return isFloat() ? Nodes.apply(Op.NEG, this) : Nodes.literal(type(), 0).sub(this);
    }

    /** Returns the magnitude. */
    default Expr abs() {
        return isFloat() ? Nodes.apply(Op.ABS, this) : max(neg());
    }

    /** Returns the correctly rounded square root. */
    default Expr sqrt() {
        return Nodes.apply(Op.SQRT, this);
    }

    /** Returns the greatest whole number that is not above this, in the same type. */
    default Expr floor() {
        return isFloat() ? Nodes.apply(Op.FLOOR, this) : this;
    }

    /** Returns the least whole number that is not below this, in the same type. */
    default Expr ceil() {
        return isFloat() ? neg().floor().neg() : this;
    }

    /** Returns the nearest whole number in the same type, and for a half the even one, as {@link Math#rint} does. */
    default Expr round() {
        return isFloat() ? Nodes.apply(Op.ROUND, this) : this;
    }

    /** Returns the bitwise and, which also joins two comparisons. */
    default Expr and(Expr other) {
        return Nodes.apply(Op.AND, this, other);
    }

    /** Returns the bitwise and. */
    default Expr and(int other) {
        return and(Nodes.literal(type(), other));
    }

    /** Returns {@link #and(Expr)} of a literal. */
    default Expr and(long other) {
        return and(Nodes.literal(type(), other));
    }

    /** Returns the bitwise or. */
    default Expr or(Expr other) {
        return Nodes.apply(Op.OR, this, other);
    }

    /** Returns {@link #or(Expr)} of a literal. */
    default Expr or(long other) {
        return or(Nodes.literal(type(), other));
    }

    /** Returns the bitwise exclusive or. */
    default Expr xor(Expr other) {
        return Nodes.apply(Op.XOR, this, other);
    }

    /** Returns {@link #xor(Expr)} of a literal. */
    default Expr xor(long other) {
        return xor(Nodes.literal(type(), other));
    }

    /** Shifts left by the low five bits of {@code count}, or six for an i64, as Java's {@code <<} does. */
    default Expr shiftLeft(Expr count) {
        return shift(Op.SHL, count);
    }

    /** Shifts left, as Java's {@code <<} does. */
    default Expr shiftLeft(int count) {
        return shiftLeft(Nodes.literal(type(), count));
    }

    /** Shifts right, as Java's {@code >>} does. */
    default Expr shiftRight(Expr count) {
        return shift(Op.SHR, count);
    }

    /** Shifts right, as Java's {@code >>} does. */
    default Expr shiftRight(int count) {
        return shiftRight(Nodes.literal(type(), count));
    }

    /** Shifts zeros in from the left, as Java's {@code >>>} does. */
    default Expr shiftRightUnsigned(Expr count) {
        return shift(Op.USHR, count);
    }

    /** Shifts zeros in from the left, as Java's {@code >>>} does. */
    default Expr shiftRightUnsigned(int count) {
        return shiftRightUnsigned(Nodes.literal(type(), count));
    }

    private Expr shift(Op op, Expr count) {
        return Nodes.apply(op, this, isFloat() || count.isFloat() ? count : count.to(type()));
    }

    /** Returns the number of bits that are set, in this integer's own type. */
    default Expr popcount() {
        return Nodes.apply(Op.POPCOUNT, this);
    }

    /** Returns whether this is less than {@code other}. */
    default Expr lt(Expr other) {
        return Nodes.compare(Comparison.LT, this, other);
    }

    /** Returns {@link #lt(Expr)} of a literal. */
    default Expr lt(long other) {
        return lt(Nodes.literal(type(), other));
    }

    /** Returns {@link #lt(Expr)} of a literal. */
    default Expr lt(double other) {
        return lt(Nodes.literal(type(), other));
    }

    /** Returns whether this is at most {@code other}. */
    default Expr le(Expr other) {
        return Nodes.compare(Comparison.LE, this, other);
    }

    /** Returns {@link #le(Expr)} of a literal. */
    default Expr le(long other) {
        return le(Nodes.literal(type(), other));
    }

    /** Returns {@link #le(Expr)} of a literal. */
    default Expr le(double other) {
        return le(Nodes.literal(type(), other));
    }

    /** Returns whether this is greater than {@code other}. */
    default Expr gt(Expr other) {
        return other.lt(this);
    }

    /** Returns {@link #gt(Expr)} of a literal. */
    default Expr gt(long other) {
        return gt(Nodes.literal(type(), other));
    }

    /** Returns {@link #gt(Expr)} of a literal. */
    default Expr gt(double other) {
        return gt(Nodes.literal(type(), other));
    }

    /** Returns whether this is at least {@code other}. */
    default Expr ge(Expr other) {
        return other.le(this);
    }

    /** Returns {@link #ge(Expr)} of a literal. */
    default Expr ge(long other) {
        return ge(Nodes.literal(type(), other));
    }

    /** Returns {@link #ge(Expr)} of a literal. */
    default Expr ge(double other) {
        return ge(Nodes.literal(type(), other));
    }

    /** Returns whether the two are equal. The two zeros are. */
    default Expr eq(Expr other) {
        return Nodes.compare(Comparison.EQ, this, other);
    }

    /** Returns {@link #eq(Expr)} of a literal. */
    default Expr eq(long other) {
        return eq(Nodes.literal(type(), other));
    }

    /** Returns {@link #eq(Expr)} of a literal. */
    default Expr eq(double other) {
        return eq(Nodes.literal(type(), other));
    }

    /** Returns whether the two differ. NaN differs from itself. */
    default Expr ne(Expr other) {
        return Nodes.compare(Comparison.NE, this, other);
    }

    /** Returns {@link #ne(Expr)} of a literal. */
    default Expr ne(long other) {
        return ne(Nodes.literal(type(), other));
    }

    /** Returns {@link #ne(Expr)} of a literal. */
    default Expr ne(double other) {
        return ne(Nodes.literal(type(), other));
    }

    /**
     * Converts as Java's cast does. A float type takes the nearest value. A float goes to an integer towards zero, with NaN as 0
     * and an overflow as the nearest bound. An i64 goes to an i32 as its low bits.
     */
    default Expr to(ScalarType type) {
        return type == type() ? this : Nodes.apply(Op.to(type), this);
    }

    /** Converts {@linkplain #to to} an f32. */
    default Expr toFloat() {
        return to(ScalarType.F32);
    }

    /** Converts {@linkplain #to to} an i32. */
    default Expr toInt() {
        return to(ScalarType.I32);
    }

    /** Converts {@linkplain #to to} an f64. */
    default Expr toDouble() {
        return to(ScalarType.F64);
    }

    /** Converts {@linkplain #to to} an i64. */
    default Expr toLong() {
        return to(ScalarType.I64);
    }

    /**
     * Converts to the nearest value that a type of integers holds, where a store would keep the low bits. A float goes towards
     * zero, and NaN gives 0. The result is an i32, or an i64 for {@code I64}.
     */
    default Expr saturate(ElementType type) {
        Expr whole = isFloat() ? to(type.scalarType()) : this;
        Expr bounded = switch (type) {
            case U8 -> whole.max(0).min(0xff);
            case I8 -> whole.max(Byte.MIN_VALUE).min(Byte.MAX_VALUE);
            case U16 -> whole.max(0).min(0xffff);
            case I16 -> whole.max(Short.MIN_VALUE).min(Short.MAX_VALUE);
            case I32 -> whole.type().isWide() ? whole.max(Integer.MIN_VALUE).min(Integer.MAX_VALUE) : whole;
            case I64 -> whole;
            case F16, BF16, F32, F64 ->
                throw new IsomerException(Reason.INVALID_INPUT, "saturate takes a type of integers, not " + type);
        };
        return bounded.to(type.scalarType());
    }

    /** Returns a float's bits as an integer of its width. Every NaN gives the bits of Java's {@code NaN} constant. */
    default Expr toBits() {
        return Nodes.apply(Op.TO_BITS, this);
    }

    /** Returns the float that has this integer's bits: an f32 for an i32, and an f64 for an i64. */
    default Expr fromBits() {
        return Nodes.apply(Op.FROM_BITS, this);
    }
}
