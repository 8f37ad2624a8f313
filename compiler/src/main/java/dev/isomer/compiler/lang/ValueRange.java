package dev.isomer.compiler.lang;

import dev.isomer.compiler.ScalarType;
import java.util.List;

/**
 * The values that an expression may take, from {@code low} to {@code high}. Unlike {@link Intervals} it follows every
 * primitive, wrapping and rounding included, and it is exact where each operand has one value.
 *
 * <p>A double holds any value but an i64 of 2⁵³ or more in magnitude, whose range is therefore unbounded. A range of floats with an
 * end that is not finite may also be NaN.
 */
public record ValueRange(double low, double high) {
    private static final double FIRST_ROUNDED = 0x1p53;
    private static final ValueRange ANY_INT = new ValueRange(Integer.MIN_VALUE, Integer.MAX_VALUE);
    private static final ValueRange UNBOUNDED = new ValueRange(Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY);

    public static ValueRange any(ScalarType type) {
        return type == ScalarType.I32 ? ANY_INT : UNBOUNDED;
    }

    /** Returns the range of one value, given by its bits. */
    public static ValueRange of(ScalarType type, long bits) {
        double value = Bits.toDouble(type, bits);
        return type == ScalarType.I64 && Math.abs(value) >= FIRST_ROUNDED ? UNBOUNDED : new ValueRange(value, value);
    }

    /** Returns whether it is one value. The two zeros are two. */
    public boolean single() {
        return Double.compare(low, high) == 0;
    }

    private boolean finite() {
        return Double.isFinite(low) && Double.isFinite(high);
    }

    private double magnitude() {
        return Math.max(Math.abs(low), Math.abs(high));
    }

    private boolean keepsSign() {
        return low > 0 || high < 0;
    }

    /** Returns the least range that holds both. */
    public ValueRange hull(ValueRange other) {
        return finite() && other.finite()
                ? new ValueRange(Math.min(low, other.low), Math.max(high, other.high))
                : UNBOUNDED;
    }

    /** Returns whether a test may come out as {@code outcome}. */
    public static boolean may(Comparison test, boolean outcome, ScalarType type, ValueRange a, ValueRange b) {
        if (a.single() && b.single()) {
            return test.holds(type, Bits.of(type, a.low), Bits.of(type, b.low)) == outcome;
        } else if (!a.finite() || !b.finite()) {
            return true;
        }
        return switch (test) {
            case EQ, NE -> outcome != (test == Comparison.EQ) || (a.low <= b.high && b.low <= a.high);
            case LT -> outcome ? a.low < b.high : a.high >= b.low;
            case LE -> outcome ? a.low <= b.high : a.high > b.low;
        };
    }

    /** Returns the range of a primitive's result. {@code type} is that of the operands. */
    public static ValueRange apply(Op op, ScalarType type, List<ValueRange> operands) {
        ValueRange a = operands.getFirst();
        ValueRange b = operands.get(operands.size() / 2);
        ValueRange c = operands.getLast();
        if (op == Op.LOOKUP) {
            // Its table is not of the type of its first operand.
            return ANY_INT;
        } else if (a.single() && b.single() && c.single()) {
            return at(op, type, a.low, b.low, c.low);
        } else if (type == ScalarType.I64) {
            return onLongs(op, a, b);
        } else if (!a.finite() || !b.finite() || !c.finite()) {
            return any(op.result(type));
        }
        boolean shiftInRange = b.single() || (b.low >= 0 && b.high < Integer.SIZE);
        boolean monotone = switch (op) {
            case ADD, SUB, MUL, MIN, MAX, FMA, NEG, FLOOR, ROUND, TO_FLOAT, TO_INT, TO_DOUBLE, TO_LONG -> true;
            case DIV -> b.keepsSign();
            case ABS, SQRT -> Double.compare(a.low, 0.0) >= 0;
            case SHL, SHR -> shiftInRange;
            case USHR -> shiftInRange && a.low >= 0;
            case MOD -> b.single() && b.low > 0 && Math.floor(a.low / b.low) == Math.floor(a.high / b.low);
            case AND, OR, XOR, POPCOUNT, LOOKUP, TO_BITS, FROM_BITS -> false;
        };
        return monotone ? corners(op, type, a, b, c) : loosely(op, type, a, b);
    }

    /** Follows i64s while they are small, and where a remainder, a mask or a shift makes any value small again. */
    private static ValueRange onLongs(Op op, ValueRange a, ValueRange b) {
        ScalarType type = ScalarType.I64;
        if (op == Op.MOD && b.finite()) {
            return loosely(op, type, a, b);
        } else if (op == Op.AND && (a.low >= 0 || b.low >= 0)) {
            return new ValueRange(0, a.low >= 0 ? a.high : b.high);
        } else if (op == Op.USHR && b.low >= 1 && b.high < Long.SIZE) {
            return of(type, 0).hull(of(type, -1L >>> (int) b.low));
        }
        boolean monotone = switch (op) {
            case ADD, SUB, MIN, MAX, TO_FLOAT, TO_DOUBLE -> true;
            case MUL -> a.magnitude() * b.magnitude() < FIRST_ROUNDED;
            case DIV -> b.keepsSign();
            case SHR -> b.single();
            case TO_INT -> a.magnitude() <= Integer.MAX_VALUE;
            default -> false;
        };
        return monotone && a.finite() && b.finite() ? corners(op, type, a, b, b) : any(op.result(type));
    }

    /** Applies a primitive to single values. */
    private static ValueRange at(Op op, ScalarType type, double a, double b, double c) {
        return of(op.result(type), op.evaluate(type, Bits.of(type, a), Bits.of(type, b), Bits.of(type, c)));
    }

    /** Where a primitive is monotone in each operand, its extremes lie at the corners, unless it wraps there. */
    private static ValueRange corners(Op op, ScalarType type, ValueRange a, ValueRange b, ValueRange c) {
        ValueRange all = at(op, type, a.low, b.low, c.low);
        for (int corner = 0; corner < (op == Op.FMA ? 8 : 4); corner++) {
            double x = (corner & 1) == 0 ? a.low : a.high;
            double y = (corner & 2) == 0 ? b.low : b.high;
            ValueRange value = at(op, type, x, y, (corner & 4) == 0 ? c.low : c.high);
            if (type == ScalarType.I32 && wraps(op, (long) x, (long) y)) {
                return ANY_INT;
            }
            all = all.hull(value);
        }
        return all;
    }

    private static boolean wraps(Op op, long a, long b) {
        long exact = op.isIndexArithmetic() ? op.onIndices(a, b) : op == Op.SHL ? a << (b & 31) : 0;
        return exact != (int) exact;
    }

    private static ValueRange loosely(Op op, ScalarType type, ValueRange a, ValueRange b) {
        return switch (op) {
            case ABS -> new ValueRange(0, a.magnitude());
            case MOD -> new ValueRange(Math.min(0, b.low + 1), Math.max(0, b.high - 1));
            case USHR -> b.low >= 1 && b.high < Integer.SIZE ? new ValueRange(0, -1 >>> (int) b.low) : ANY_INT;
            case AND -> ofBits(a.ones() & b.ones(), a.maybeOnes() & b.maybeOnes());
            case OR -> ofBits(a.ones() | b.ones(), a.maybeOnes() | b.maybeOnes());
            case XOR -> {
                int unknown = a.unknownBits() | b.unknownBits();
                yield ofBits((a.ones() ^ b.ones()) & ~unknown, (a.ones() ^ b.ones()) | unknown);
            }
            default -> any(op.result(type));
        };
    }

    /** Returns the bits below the beginning that all of its integers share. */
    private int unknownBits() {
        return single() ? 0 : -1 >>> Integer.numberOfLeadingZeros((int) low ^ (int) high);
    }

    private int ones() {
        return (int) low & ~unknownBits();
    }

    private int maybeOnes() {
        return (int) low | unknownBits();
    }

    private static ValueRange ofBits(int ones, int maybeOnes) {
        return (ones ^ maybeOnes) < 0 ? ANY_INT : new ValueRange(ones, maybeOnes);
    }
}
