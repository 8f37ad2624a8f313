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
    FROM_BITS;

    /** Returns whether the primitive is defined on operands of this type. */
    public boolean accepts(ScalarType type) {
        return switch (this) {
            case ADD, SUB, MUL, DIV, MIN, MAX -> true;
            case FMA, NEG, ABS, SQRT, TO_INT, TO_BITS -> type.isFloat();
            case MOD, AND, OR, XOR, SHL, SHR, USHR, TO_FLOAT, FROM_BITS -> !type.isFloat();
        };
    }

    /** Returns the type of the result, given that of the operands. */
    public ScalarType result(ScalarType type) {
        return switch (this) {
            case TO_FLOAT, FROM_BITS -> ScalarType.F32;
            case TO_INT, TO_BITS -> ScalarType.I32;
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
        return switch (type) {
            case F32 ->
                onFloats(Float.intBitsToFloat((int) a), Float.intBitsToFloat((int) b), Float.intBitsToFloat((int) c));
            case I32 -> onInts((int) a, (int) b);
        };
    }

    private int onFloats(float a, float b, float c) {
        if (this == TO_INT) {
            return (int) a;
        }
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
            case TO_FLOAT -> Float.floatToIntBits((float) a);
            case FROM_BITS -> a;
            default -> throw new AssertionError(this);
        };
    }
}
