package dev.isomer.formats.npy;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The NumPy types that Isomer reads and writes. */
public enum NpyType {
    FLOAT64('f', 8),
    FLOAT32('f', 4),
    FLOAT16('f', 2),
    INT64('i', 8),
    INT32('i', 4),
    INT16('i', 2),
    INT8('i', 1),
    UINT64('u', 8),
    UINT32('u', 4),
    UINT16('u', 2),
    UINT8('u', 1),
    BOOL('b', 1);

    private final char kind;
    private final int bytes;

    NpyType(char kind, int bytes) {
        this.kind = kind;
        this.bytes = bytes;
    }

    /** Returns the type that NumPy spells so, such as {@code int64}. */
    public static Optional<NpyType> named(String name) {
        return Arrays.stream(values())
                .filter(type -> type.toString().equals(name))
                .findFirst();
    }

    /** Returns the type as a header gives it after the byte order, such as {@code i8}. */
    String code() {
        return kind + Integer.toString(bytes);
    }

    /** Returns the bytes of an element. */
    public int bytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
