package dev.isomer.compiler;

/**
 * How an array stores its elements. A load widens a narrow one to 32 bits, exactly. A store narrows: floats round to nearest
 * even, and integers keep their low bits. An open set: later releases add constants.
 */
public enum ElementType {
    /** IEEE 754 binary32. */
    F32(4, ScalarType.F32),
    /** IEEE 754 binary16. */
    F16(2, ScalarType.F32),
    /** The upper half of a binary32. */
    BF16(2, ScalarType.F32),
    /** A signed 32-bit integer. */
    I32(4, ScalarType.I32),
    /** A signed 16-bit integer. */
    I16(2, ScalarType.I32),
    /** An unsigned 16-bit integer. */
    U16(2, ScalarType.I32),
    /** A signed byte. */
    I8(1, ScalarType.I32),
    /** An unsigned byte. Booleans are stored so, with 0 for false. */
    U8(1, ScalarType.I32),
    /** IEEE 754 binary64. */
    F64(8, ScalarType.F64),
    /** A signed 64-bit integer. */
    I64(8, ScalarType.I64);

    private final int bytes;
    private final ScalarType scalarType;

    ElementType(int bytes, ScalarType scalarType) {
        this.bytes = bytes;
        this.scalarType = scalarType;
    }

    /** Returns the size of one element. */
    public int bytes() {
        return bytes;
    }

    /** Returns the type of the value that a load gives. */
    public ScalarType scalarType() {
        return scalarType;
    }

    /** Returns whether a load gives a float rather than an integer. */
    public boolean isFloat() {
        return scalarType.isFloat();
    }
}
