package dev.isomer.compiler.lang;

import dev.isomer.compiler.ScalarType;

/** The test of a select. Greater-than is a less-than with its operands swapped. */
public enum Comparison {
    EQ("=="),
    NE("!="),
    LT("<"),
    LE("<=");

    private final String symbol;

    Comparison(String symbol) {
        this.symbol = symbol;
    }

    /** Returns Java's operator for the test. */
    public String symbol() {
        return symbol;
    }

    /** Tests two values given by their {@link Bits}. */
    public boolean holds(ScalarType type, long a, long b) {
        double x = type.isFloat() ? Bits.toDouble(type, a) : (double) Long.compare(a, b);
        double y = type.isFloat() ? Bits.toDouble(type, b) : 0;
        return switch (this) {
            case EQ -> x == y;
            case NE -> x != y;
            case LT -> x < y;
            case LE -> x <= y;
        };
    }
}
