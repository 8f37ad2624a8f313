package dev.isomer.formats.gguf;

/** The types of metadata values, in the order of their numbers in a file. */
enum MetadataType {
    UINT8(1),
    INT8(1),
    UINT16(2),
    INT16(2),
    UINT32(4),
    INT32(4),
    FLOAT32(4),
    BOOL(1),
    STRING(8),
    ARRAY(12),
    UINT64(8),
    INT64(8),
    FLOAT64(8);

    /** The bytes that a value takes; for a string or an array, an empty one. */
    final int bytes;

    MetadataType(int bytes) {
        this.bytes = bytes;
    }

    static MetadataType read(HeaderReader header) {
        long number = header.unsigned(Integer.BYTES);
        MetadataType[] types = values();
        if (number >= types.length) {
            throw header.damaged("has the unknown value type " + number);
        }
        return types[(int) number];
    }

    /** Returns the number or flag with these bits, as {@code Json} would give it. */
    Object scalar(long bits) {
        return switch (this) {
            case UINT8, UINT16, UINT32, INT64 -> Long.valueOf(bits);
            case INT8, INT16, INT32 -> {
                int spare = Long.SIZE - Byte.SIZE * bytes;
                yield Long.valueOf((bits << spare) >> spare);
            }
            case UINT64 -> bits >= 0 ? (Object) bits : (Object) (0x1p64 + (double) bits);
            case FLOAT32 -> Double.valueOf(Float.intBitsToFloat((int) bits));
            case FLOAT64 -> Double.valueOf(Double.longBitsToDouble(bits));
            case BOOL -> Boolean.valueOf(bits != 0);
            case STRING, ARRAY -> throw new AssertionError(this + " is not a scalar");
        };
    }
}
