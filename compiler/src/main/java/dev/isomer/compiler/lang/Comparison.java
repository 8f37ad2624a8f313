package dev.isomer.compiler.lang;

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

    /** Tests two values given by their bits. */
    public boolean holds(boolean floats, int a, int b) {
        double x = floats ? (double) Float.intBitsToFloat(a) : (double) a;
        double y = floats ? (double) Float.intBitsToFloat(b) : (double) b;
        return switch (this) {
            case EQ -> x == y;
            case NE -> x != y;
            case LT -> x < y;
            case LE -> x <= y;
        };
    }
}
