package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;

/** How tensors hold ONNX's element types. */
public final class StorageTypes {
    private StorageTypes() {}

    /** Returns the type that holds {@code type}. */
    public static ElementType of(DataType type) {
        return switch (type) {
            case FLOAT32 -> ElementType.F32;
            case FLOAT16 -> ElementType.F16;
            case BFLOAT16 -> ElementType.BF16;
            case FLOAT64 -> ElementType.F64;
            case INT64, UINT64 -> ElementType.I64;
            case INT32, UINT32, STRING -> ElementType.I32;
            case INT16 -> ElementType.I16;
            case INT8, INT4, INT2 -> ElementType.I8;
            case UINT16 -> ElementType.U16;
            case UINT8, UINT4, UINT2, BOOL -> ElementType.U8;
            case FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ, FLOAT4E2M1, FLOAT8E8M0 -> ElementType.U8;
        };
    }

    /** Returns a row-major copy, on the Java heap unless it is very large, as a program's outputs are. */
    public static Tensor copyOnHeap(Tensor x) {
        if (x.size()
                > Math.min(1 << 30, Runtime.getRuntime().maxMemory() / 16)
                        / x.type().bytes()) {
            return Tensor.copyOf(x);
        }
        int length = (int) x.size();
        MemorySegment array = switch (x.type()) {
            case F32 -> MemorySegment.ofArray(new float[length]);
            case I32 -> MemorySegment.ofArray(new int[length]);
            case F64 -> MemorySegment.ofArray(new double[length]);
            case I64 -> MemorySegment.ofArray(new long[length]);
            case F16, BF16, I16, U16 -> MemorySegment.ofArray(new short[length]);
            case I8, U8 -> MemorySegment.ofArray(new byte[length]);
        };
        Tensor copy = Tensor.wrap(array, x.type(), x.shape());
        copy.copyFrom(x);
        return copy;
    }

    /**
     * Returns how a result is held between nodes. A bool is 0 or 1 in 32 bits, so that it fuses like any other value. What a float16 node computes
     * stays in f32, as in ONNX Runtime's CPU provider: models rely on that, and a square in their norms would overflow otherwise.
     */
    public static ElementType held(DataType type, Tensor result) {
        boolean computed = type == DataType.FLOAT16 && result.type() != ElementType.F16;
        return computed ? ElementType.F32 : type == DataType.BOOL ? ElementType.I32 : of(type);
    }
}
