package dev.isomer.compiler;

/** The type of an {@link Expr}. An open set: later releases add constants. */
public enum ScalarType {
    /** IEEE 754 binary32. */
    F32,
    /** A signed 32-bit integer. */
    I32;

    /** Returns whether it is a floating-point type. */
    public boolean isFloat() {
        return this == F32;
    }

    /** Returns the element type that stores such a value unchanged. */
    public ElementType elementType() {
        return switch (this) {
            case F32 -> ElementType.F32;
            case I32 -> ElementType.I32;
        };
    }
}
