package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.npy.NpyArray;
import dev.isomer.formats.npy.NpyType;
import dev.isomer.formats.npy.NpyWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.List;

/** A {@code .npy} file's type, and a row-major copy of its elements. A tensor holds int64 as I32, and bool as U8. */
record NpyTensor(NpyType type, Tensor tensor) {
    /** Reads a file. If no tensor can hold its type, the refusal shows how to convert it to {@code suggested}. */
    static NpyTensor read(Path file, NpyType suggested) {
        try (Arena arena = Arena.ofConfined()) {
            NpyArray array = NpyArray.map(file, arena, suggested);
            List<Long> stored = array.fortranOrder() ? array.shape().reversed() : array.shape();
            Tensor tensor = Tensor.zeros(
                    held(array.type()),
                    stored.stream().mapToLong(Long::longValue).toArray());
            if (array.type() == NpyType.INT64) {
                narrow(array, tensor, file);
            } else {
                array.copyTo(tensor.segment());
            }
            return new NpyTensor(array.type(), array.fortranOrder() ? Tensor.copyOf(transposed(tensor)) : tensor);
        }
    }

    void write(Path file) {
        MemorySegment elements = Tensor.copyOf(tensor).segment();
        NpyWriter.write(file, type, tensor.shape(), type == NpyType.INT64 ? widened(elements) : elements);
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
            case INT64, INT32 -> ElementType.I32;
            case INT16 -> ElementType.I16;
            case INT8 -> ElementType.I8;
            case UINT16 -> ElementType.U16;
            case UINT8, BOOL -> ElementType.U8;
        };
    }

    private static void narrow(NpyArray array, Tensor tensor, Path file) {
        ValueLayout.OfLong layout = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(array.byteOrder());
        MemorySegment to = tensor.segment();
        for (long i = 0, size = tensor.size(); i < size; i++) {
            long value = array.data().getAtIndex(layout, i);
            if (value != (int) value) {
                List<Long> index = index(i, tensor.shape());
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        file + " has " + value + " at " + (array.fortranOrder() ? index.reversed() : index)
                                + ". Isomer holds an int64 in 32 bits, from -2147483648 to 2147483647.");
            }
            to.setAtIndex(ValueLayout.JAVA_INT, i, (int) value);
        }
    }

    private MemorySegment widened(MemorySegment ints) {
        MemorySegment longs = Tensor.zeros(ElementType.I64, tensor.shape()).segment();
        for (long i = 0, size = tensor.size(); i < size; i++) {
            longs.setAtIndex(ValueLayout.JAVA_LONG, i, ints.getAtIndex(ValueLayout.JAVA_INT, i));
        }
        return longs;
    }

    private static Tensor transposed(Tensor tensor) {
        Tensor view = tensor;
        for (int d = 0; d < tensor.rank() / 2; d++) {
            view = view.transpose(d, -1 - d);
        }
        return view;
    }
}
