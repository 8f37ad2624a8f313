package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.npy.NpyArray;
import dev.isomer.formats.npy.NpyType;
import dev.isomer.formats.npy.NpyWriter;
import dev.isomer.models.OnnxModel.Port;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;

/** A {@code .npy} file's type, and a row-major copy of its elements. A tensor holds bool as U8, and uint32 and uint64 as I32 and I64. */
record NpyTensor(NpyType type, Tensor tensor) {
    static NpyTensor read(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            NpyArray array = NpyArray.map(file, arena);
            List<Long> stored = array.fortranOrder() ? array.shape().reversed() : array.shape();
            Tensor tensor = Tensor.zeros(
                    held(array.type()),
                    stored.stream().mapToLong(Long::longValue).toArray());
            array.copyTo(tensor.segment());
            return new NpyTensor(array.type(), array.fortranOrder() ? Tensor.copyOf(transposed(tensor)) : tensor);
        }
    }

    /** Returns the type in which a file has a port's tensors. Where NumPy lacks it, that is float32 for bfloat16, and else bytes. */
    static NpyType typeOf(Port port) {
        NpyType bytes = port.elementType() == ElementType.I8 ? NpyType.INT8 : NpyType.UINT8;
        return NpyType.named(port.type()).orElse(port.elementType().isFloat() ? NpyType.FLOAT32 : bytes);
    }

    /** Returns whether tensors hold an ONNX type as bit patterns, as they do the floats of 8 and 4 bits. */
    static boolean holdsPatterns(String type, ElementType held) {
        return type.startsWith("float") && !held.isFloat();
    }

    /** Returns an element of a tensor of integers, which has the given ONNX or NumPy type, as text. */
    static String text(long element, String type) {
        return switch (type) {
            case "uint32" -> Integer.toUnsignedString((int) element);
            case "uint64" -> Long.toUnsignedString(element);
            default -> Long.toString(element);
        };
    }

    void write(Path file) {
        NpyWriter.write(file, type, tensor.shape(), Tensor.copyOf(tensor).segment());
    }

    /** Returns the index of the element that comes at {@code position} in row-major order. */
    static List<Long> index(long position, long[] shape) {
        Long[] index = new Long[shape.length];
        long rest = position;
        for (int d = shape.length - 1; d >= 0; d--) {
            index[d] = rest % shape[d];
            rest /= shape[d];
        }
        return List.of(index);
    }

    private static ElementType held(NpyType type) {
        return switch (type) {
            case FLOAT32 -> ElementType.F32;
            case FLOAT16 -> ElementType.F16;
            case FLOAT64 -> ElementType.F64;
            case INT64, UINT64 -> ElementType.I64;
            case INT32, UINT32 -> ElementType.I32;
            case INT16 -> ElementType.I16;
            case INT8 -> ElementType.I8;
            case UINT16 -> ElementType.U16;
            case UINT8, BOOL -> ElementType.U8;
        };
    }

    private static Tensor transposed(Tensor tensor) {
        Tensor view = tensor;
        for (int d = 0; d < tensor.rank() / 2; d++) {
            view = view.transpose(d, -1 - d);
        }
        return view;
    }
}
