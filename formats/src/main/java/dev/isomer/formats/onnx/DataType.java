package dev.isomer.formats.onnx;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX's element types that Isomer reads, with their numbers in the format. */
public enum DataType {
    FLOAT32(1, 32),
    UINT8(2, 8),
    INT8(3, 8),
    UINT16(4, 16),
    INT16(5, 16),
    INT32(6, 32),
    INT64(7, 64),
    /** Held as its position among {@link ModelProto#strings}. */
    STRING(8, 32),
    BOOL(9, 8),
    FLOAT16(10, 16),
    FLOAT64(11, 64),
    UINT32(12, 32),
    UINT64(13, 64),
    BFLOAT16(16, 16),
    FLOAT8E4M3FN(17, 8),
    FLOAT8E4M3FNUZ(18, 8),
    FLOAT8E5M2(19, 8),
    FLOAT8E5M2FNUZ(20, 8),
    UINT4(21, 4),
    INT4(22, 4),
    FLOAT4E2M1(23, 4),
    FLOAT8E8M0(24, 8),
    UINT2(25, 2),
    INT2(26, 2);

    private static final List<String> NAMES =
            List.of(("undefined float32 uint8 int8 uint16 int16 int32 int64 string bool"
                            + " float16 float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2"
                            + " float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2")
                    .split(" ", -1));

    private final int code;
    private final int bits;

    DataType(int code, int bits) {
        this.code = code;
        this.bits = bits;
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

    /** Returns whether it is a float that ops compute with. */
    public boolean isFloat() {
        return this == FLOAT32 || this == FLOAT16 || this == BFLOAT16 || this == FLOAT64;
    }

    /** Returns whether it is a float of 8 or 4 bits, which is held as its bit pattern. */
    public boolean isMinifloat() {
        return switch (this) {
            case FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ, FLOAT4E2M1, FLOAT8E8M0 -> true;
            default -> false;
        };
    }

    /** Returns whether ops only move and convert it: a minifloat, or an integer of under 8 bits. */
    public boolean isNarrow() {
        return isMinifloat() || bits < Byte.SIZE;
    }

    /** Returns whether it is uint32 or uint64, which are held in the signed integers of their width. */
    public boolean isWideUnsigned() {
        return this == UINT32 || this == UINT64;
    }

    public boolean isSignedInteger() {
        return switch (this) {
            case INT2, INT4, INT8, INT16, INT32, INT64 -> true;
            default -> false;
        };
    }

    /** Returns the bits of an element in a file. */
    public int bits() {
        return bits;
    }

    /** Returns the bytes of an element in memory, where one of under 8 bits has a byte to itself. */
    public int bytes() {
        return Math.ceilDiv(bits, Byte.SIZE);
    }

    @Override
    public String toString() {
        return nameOf(code);
    }
}
