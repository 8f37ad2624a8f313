package dev.isomer.compiler.lang;

import dev.isomer.compiler.ScalarType;

/** A value of any type as a long: an integer itself, or a float's bits. Those of a 32-bit type are sign-extended. */
public final class Bits {
    private Bits() {}

    /** Returns the value as a double, which rounds only a large i64. */
    public static double toDouble(ScalarType type, long bits) {
        return switch (type) {
            case F32 -> (double) Float.intBitsToFloat((int) bits);
            case F64 -> Double.longBitsToDouble(bits);
            case I32, I64 -> (double) bits;
        };
    }

    /** Converts a double as Java's cast does. Every NaN gives the same bits. */
    public static long of(ScalarType type, double value) {
        return switch (type) {
            case F32 -> Float.floatToIntBits((float) value);
            case I32 -> (int) value;
            case F64 -> Double.doubleToLongBits(value);
            case I64 -> (long) value;
        };
    }

    /** Converts an integer as Java's cast does. */
    public static long ofInteger(ScalarType type, long value) {
        return switch (type) {
            case F32 -> Float.floatToIntBits((float) value);
            case I32 -> (int) value;
            case F64 -> Double.doubleToLongBits((double) value);
            case I64 -> value;
        };
    }

    /** Returns the value as a Java literal. */
    public static String text(ScalarType type, long bits) {
        return switch (type) {
            case F32 -> Float.intBitsToFloat((int) bits) + "f";
            case I32 -> Long.toString(bits);
            case F64 -> Double.longBitsToDouble(bits) + "d";
            case I64 -> bits + "L";
        };
    }
}
