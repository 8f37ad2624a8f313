package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;

/** How tensors hold ONNX's element types. */
public final class StorageTypes {
    private StorageTypes() {}

    /** Returns the type that holds {@code type}. An int64 is held in 32 bits. */
    public static ElementType of(DataType type) {
        return switch (type) {
            case FLOAT32 -> ElementType.F32;
            case FLOAT16 -> ElementType.F16;
            case BFLOAT16 -> ElementType.BF16;
            case INT64, INT32 -> ElementType.I32;
            case INT16 -> ElementType.I16;
            case INT8 -> ElementType.I8;
            case UINT16 -> ElementType.U16;
            case UINT8, BOOL -> ElementType.U8;
        };
    }

    /** Returns the least value of an integer type, as it is held. */
    public static int least(DataType type) {
        return type == DataType.BOOL || type == DataType.UINT8 || type == DataType.UINT16 ? 0 : -greatest(type) - 1;
    }

    /** Returns the greatest value of an integer type, as it is held. */
    public static int greatest(DataType type) {
        return switch (type) {
            case BOOL -> 1;
            case UINT8 -> 0xff;
            case INT8 -> Byte.MAX_VALUE;
            case UINT16 -> 0xffff;
            case INT16 -> Short.MAX_VALUE;
            default -> Integer.MAX_VALUE;
        };
    }
}
