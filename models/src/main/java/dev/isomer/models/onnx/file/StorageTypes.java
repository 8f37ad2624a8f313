package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;

/** How tensors hold ONNX's element types. */
public final class StorageTypes {
    private StorageTypes() {}

    /** Returns the type that holds {@code type}. */
    public static ElementType of(DataType type) {
        return switch (type) {
            case FLOAT32 -> ElementType.F32;
            case FLOAT16 -> ElementType.F16;
            case BFLOAT16 -> ElementType.BF16;
            case INT64 -> ElementType.I64;
            case INT32 -> ElementType.I32;
            case INT16 -> ElementType.I16;
            case INT8 -> ElementType.I8;
            case UINT16 -> ElementType.U16;
            case UINT8, BOOL -> ElementType.U8;
        };
    }
}
