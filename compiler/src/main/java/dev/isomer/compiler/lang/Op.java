package dev.isomer.compiler.lang;

import dev.isomer.compiler.ScalarType;

/** The arithmetic primitives, shared by algorithms and the loop IR. {@link #evaluate} is their definition. */
public enum Op {
    ADD,
    SUB,
    MUL,
    DIV,
    MOD,
    MIN,
    MAX,
    FMA,
    NEG,
    ABS,
    SQRT,
    AND,
    OR,
    XOR,
    SHL,
    SHR,
    USHR,
    TO_FLOAT,
    TO_INT,
    TO_BITS,
    FROM_BITS,
    TO_DOUBLE,
    TO_LONG,
    FLOOR,
    /** To the nearest whole number, and a half to the even one. */
    ROUND,
    POPCOUNT,
    /** Replaces each byte of an i32 by the entry that its low four bits name. The other operands are the table, as two i64s. */
    LOOKUP;

    /** Returns the conversion to a type from any other. */
    public static Op to(ScalarType type) {
        return switch (type) {
            case F32 -> TO_FLOAT;
            case I32 -> TO_INT;
            case F64 -> TO_DOUBLE;
            case I64 -> TO_LONG;
        };
    }

    /** Returns whether it converts a number to another type. */
    public boolean converts() {
        return this == TO_FLOAT || this == TO_INT || this == TO_DOUBLE || this == TO_LONG;
    }

    /** Returns the number of operands. */
    public int arity() {
        return switch (this) {
            case FMA, LOOKUP -> 3;
            case ADD, SUB, MUL, DIV, MOD, MIN, MAX, AND, OR, XOR, SHL, SHR, USHR -> 2;
            default -> 1;
        };
    }

    /** Returns the type of an operand, given that of the first. */
    public ScalarType operand(int position, ScalarType first) {
        return this == LOOKUP && position > 0 ? ScalarType.I64 : first;
    }

    /** Returns whether the primitive is defined on operands of this type. */
    public boolean accepts(ScalarType type) {
        return switch (this) {
            case ADD, SUB, MUL, DIV, MIN, MAX -> true;
            case FMA, NEG, ABS, SQRT, FLOOR, ROUND, TO_BITS -> type.isFloat();
            case MOD, AND, OR, XOR, SHL, SHR, USHR, POPCOUNT, FROM_BITS -> !type.isFloat();
            case TO_FLOAT, TO_INT, TO_DOUBLE, TO_LONG -> type != result(type);
            case LOOKUP -> type == ScalarType.I32;
        };
    }

    /** Returns the type of the result, given that of the operands. */
    public ScalarType result(ScalarType type) {
        return switch (this) {
            case TO_FLOAT -> ScalarType.F32;
            case TO_INT -> ScalarType.I32;
            case TO_DOUBLE -> ScalarType.F64;
            case TO_LONG -> ScalarType.I64;
            case TO_BITS -> type.asInteger();
            case FROM_BITS -> type.isWide() ? ScalarType.F64 : ScalarType.F32;
            default -> type;
        };
    }

    /** Returns whether the interval analyses understand this primitive on integers. */
    public boolean isIndexArithmetic() {
        return switch (this) {
            case ADD, SUB, MUL, DIV, MOD, MIN, MAX -> true;
            default -> false;
        };
    }

    /** Applies the primitive to operands given by their {@link Bits}, ignoring those that it does not take. */
    public long evaluate(ScalarType type, long a, long b, long c) {
        if (converts()) {
            return type.isFloat() ? Bits.of(result(type), Bits.toDouble(type, a)) : Bits.ofInteger(result(type), a);
        }
        return switch (type) {
            case F32 ->
                onFloats(Float.intBitsToFloat((int) a), Float.intBitsToFloat((int) b), Float.intBitsToFloat((int) c));
            case I32 -> this == LOOKUP ? lookUp((int) a, b, c) : onInts((int) a, (int) b);
            case F64 -> onDoubles(Double.longBitsToDouble(a), Double.longBitsToDouble(b), Double.longBitsToDouble(c));
            case I64 -> onLongs(a, b);
        };
    }

    private int onFloats(float a, float b, float c) {

        return Float.floatToIntBits(
                switch (this) {
                    case ADD -> a + b;
                    case SUB -> a - b;
                    case MUL -> a * b;
                    case DIV -> a / b;
                    case MIN -> Math.min(a, b);
                    case MAX -> Math.max(a, b);
                    case FMA -> Math.fma(a, b, c);
                    case NEG -> -a;
                    case ABS -> Math.abs(a);
                    case SQRT -> (float) Math.sqrt(a);
                    case FLOOR -> (float) Math.floor(a);
                    case ROUND -> (float) Math.rint(a);
                    case TO_BITS -> a;
                    default -> throw new AssertionError(this);
                });
    }

    /** Applies {@linkplain #isIndexArithmetic index arithmetic} in 64 bits. Its low 32 are the result on i32 values. */
    public long onIndices(long a, long b) {
        return switch (this) {
            case ADD -> a + b;
            case SUB -> a - b;
            case MUL -> a * b;
            case DIV -> b == 0 ? 0 : Math.floorDiv(a, b);
            case MOD -> b == 0 ? 0 : Math.floorMod(a, b);
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> throw new AssertionError(this);
        };
    }

    private int onInts(int a, int b) {
        return switch (this) {
            case ADD, SUB, MUL, DIV, MOD, MIN, MAX -> (int) onIndices(a, b);
            case AND -> a & b;
            case OR -> a | b;
            case XOR -> a ^ b;
            case SHL -> a << b;
            case SHR -> a >> b;
            case USHR -> a >>> b;
            case POPCOUNT -> Integer.bitCount(a);
            case FROM_BITS -> a;
            default -> throw new AssertionError(this);
        };
    }

    private long onDoubles(double a, double b, double c) {
        return Double.doubleToLongBits(
                switch (this) {
                    case ADD -> a + b;
                    case SUB -> a - b;
                    case MUL -> a * b;
                    case DIV -> a / b;
                    case MIN -> Math.min(a, b);
                    case MAX -> Math.max(a, b);
                    case FMA -> Math.fma(a, b, c);
                    case NEG -> -a;
                    case ABS -> Math.abs(a);
                    case SQRT -> Math.sqrt(a);
                    case FLOOR -> Math.floor(a);
                    case ROUND -> Math.rint(a);
                    case TO_BITS -> a;
                    default -> throw new AssertionError(this);
                });
    }

    private long onLongs(long a, long b) {
        return switch (this) {
            case AND -> a & b;
            case OR -> a | b;
            case XOR -> a ^ b;
            case SHL -> a << b;
            case SHR -> a >> b;
            case USHR -> a >>> b;
            case POPCOUNT -> Long.bitCount(a);
            case FROM_BITS -> a;
            default -> onIndices(a, b);
        };
    }

    private static int lookUp(int indices, long low, long high) {
        int entries = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            int index = (indices >> shift) & 15;
            entries |= ((int) ((index < 8 ? low : high) >> (index % 8 * Byte.SIZE)) & 0xff) << shift;
        }
        return entries;
    }
}
