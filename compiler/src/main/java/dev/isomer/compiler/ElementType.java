package dev.isomer.compiler;

/**
 * How an array stores its elements. A load widens to a 32-bit value, exactly. A store narrows: floats round to nearest
 * even, and integers keep their low bits. An open set: later releases add constants.
 */
public enum ElementType {
    /** IEEE 754 binary32. */
    F32(4, true),
    /** IEEE 754 binary16. */
    F16(2, true),
    /** The upper half of a binary32. */
    BF16(2, true),
    /** A signed 32-bit integer. */
    I32(4, false),
    /** A signed 16-bit integer. */
    I16(2, false),
    /** An unsigned 16-bit integer. */
    U16(2, false),
    /** A signed byte. */
    I8(1, false),
    /** An unsigned byte. Booleans are stored so, with 0 for false. */
    U8(1, false);

    private final int bytes;
    private final boolean isFloat;

    ElementType(int bytes, boolean isFloat) {
        this.bytes = bytes;
        this.isFloat = isFloat;
    }

    /** Returns the size of one element. */
    public int bytes() {
        return bytes;
    }

    /** Returns whether a load gives an f32 value rather than an i32. */
    public boolean isFloat() {
        return isFloat;
    }
}
