package dev.isomer.formats.onnx;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX's element types that Isomer reads, with their numbers in the format. */
public enum DataType {
    FLOAT32(1, 4),
    UINT8(2, 1),
    INT8(3, 1),
    UINT16(4, 2),
    INT16(5, 2),
    INT32(6, 4),
    INT64(7, 8),
    BOOL(9, 1),
    FLOAT16(10, 2),
    BFLOAT16(16, 2);

    private static final List<String> NAMES =
            List.of(("undefined float32 uint8 int8 uint16 int16 int32 int64 string bool"
                            + " float16 float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2"
                            + " float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2")
                    .split(" ", -1));

    private final int code;
    private final int bytes;

    DataType(int code, int bytes) {
        this.code = code;
        this.bytes = bytes;
    }

    /** Returns the type with this number, or null if Isomer does not read it. */
    public static @Nullable DataType of(long code) {
        for (DataType type : values()) {
            if (type.code == code) {
                return type;
            }
        }
        return null;
    }

    /** Returns the name of any of the format's types, as NumPy spells it. */
    public static String nameOf(long code) {
        return code >= 0 && code < NAMES.size() ? NAMES.get((int) code) : "number " + code;
    }

    public int code() {
        return code;
    }

    public boolean isFloat() {
        return this == FLOAT32 || this == FLOAT16 || this == BFLOAT16;
    }

    /** Returns the bytes of an element in a file. */
    public int bytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return nameOf(code);
    }
}
