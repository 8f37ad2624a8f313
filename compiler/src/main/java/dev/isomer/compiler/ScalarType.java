package dev.isomer.compiler;

/** The type of an {@link Expr}. An open set: later releases add constants. */
public enum ScalarType {
    /** IEEE 754 binary32. */
    F32,
    /** A signed 32-bit integer. */
    I32,
    /** IEEE 754 binary64. */
    F64,
    /** A signed 64-bit integer. */
    I64;

    /** Returns whether it is a floating-point type. */
    public boolean isFloat() {
        return this == F32 || this == F64;
    }

    /** Returns whether it has 64 bits. */
    public boolean isWide() {
        return this == F64 || this == I64;
    }

    /** Returns the number of bits. */
    public int bits() {
        return isWide() ? Long.SIZE : Integer.SIZE;
    }

    /** Returns the integer type with as many bits. */
    public ScalarType asInteger() {
        return isWide() ? I64 : I32;
    }

    /** Returns the element type that stores such a value unchanged. */
    public ElementType elementType() {
        return switch (this) {
            case F32 -> ElementType.F32;
            case I32 -> ElementType.I32;
            case F64 -> ElementType.F64;
            case I64 -> ElementType.I64;
        };
    }
}
