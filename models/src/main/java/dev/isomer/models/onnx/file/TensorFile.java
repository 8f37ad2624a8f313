package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.safetensors.MappedFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * A {@code TensorProto}.
 *
 * @param tensor its elements, which may still lie in the file
 * @param clipped an int64 element that 32 bits cannot hold, and that stands as the nearest one that they can; or 0
 */
public record TensorFile(String name, DataType type, View tensor, long clipped) {
    private static final int DIMS = 1;
    private static final int DATA_TYPE = 2;
    private static final int FLOAT_DATA = 4;
    private static final int INT32_DATA = 5;
    private static final int INT64_DATA = 7;
    private static final int NAME = 8;
    private static final int RAW_DATA = 9;
    private static final int EXTERNAL_DATA = 13;
    private static final int DATA_LOCATION = 14;
    private static final int MOST_ON_HEAP = 1 << 16;

    /** Reads a {@code .pb} file of one tensor into memory. */
    public static TensorFile read(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            Set<String> unsupported = new TreeSet<>();
            TensorFile stored = parse(
                    new Wire(MappedFile.map(file, arena), file.toString()),
                    ExternalData.beside(file, arena),
                    unsupported);
            if (stored == null) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        file + " holds " + String.join(", ", unsupported) + ", which is not supported.");
            } else if (stored.clipped != 0) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        file + " holds the int64 value " + stored.clipped + ", but a tensor's integers have 32 bits.");
            }
            return new TensorFile(stored.name, stored.type, Views.denseCopy(stored.tensor), 0);
        } catch (InternalError fault) {
            throw ModelFile.shrunk(file.toString(), fault);
        }
    }

    /** Returns null for a type that tensors cannot hold, and adds it to {@code unsupported}. */
    static @Nullable TensorFile parse(Wire wire, ExternalData external, Set<String> unsupported) {
        List<Long> dims = new ArrayList<>();
        Map<String, String> location = new HashMap<>();
        long code = 0;
        String name = "";
        MemorySegment raw = null;
        boolean outside = false;
        while (wire.next()) {
            switch (wire.field()) {
                case DIMS -> wire.numbers(false, dims, 64);
                case DATA_TYPE -> code = wire.integer();
                case NAME -> name = wire.text();
                case RAW_DATA -> raw = wire.bytes();
                case EXTERNAL_DATA -> ExternalData.entry(wire.message(), location);
                case DATA_LOCATION -> outside = wire.integer() == 1;
                default -> {}
            }
        }
        DataType type = DataType.of(code);
        if (type == null) {
            unsupported.add("the type " + DataType.nameOf(code));
            return null;
        }
        long[] shape = dims.stream().mapToLong(Long::longValue).toArray();
        try {
            Views.checked(shape);
        } catch (IsomerException refusal) {
            throw new IsomerException(
                    refusal.reason(), wire.source() + ", tensor \"" + name + "\": " + refusal.getMessage() + ".");
        }
        long count = Views.size(shape);
        MemorySegment data = outside
                ? external.bytes(name, location, count * type.fileBytes())
                : raw != null ? raw : listed(wire.again(), type, count);
        if (data.byteSize() != count * type.fileBytes()) {
            throw wire.malformed(
                    "the tensor \"" + name + "\", " + type + dims + ", has " + data.byteSize() + " bytes of data");
        }
        return of(name, type, data, shape);
    }

    /** Returns an int64 scalar. */
    public static TensorFile of(long value) {
        return of("", DataType.INT64, MemorySegment.ofArray(new long[] {value}), new long[0]);
    }

    /** Returns the tensor whose elements have the bytes that the format gives them. */
    static TensorFile of(String name, DataType type, MemorySegment data, long[] shape) {
        if (type != DataType.INT64) {
            return new TensorFile(name, type, (View) Tensor.wrap(data, type.storage(), shape), 0);
        }
        MemorySegment narrow = room(data.byteSize() / 2);
        long clipped = 0;
        for (long i = 0; i < data.byteSize() / Long.BYTES; i++) {
            long value = data.getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, i);
            clipped = value == (int) value ? clipped : value;
            narrow.setAtIndex(ValueLayout.JAVA_INT, i, Math.clamp(value, Integer.MIN_VALUE, Integer.MAX_VALUE));
        }
        return new TensorFile(name, type, (View) Tensor.wrap(narrow, ElementType.I32, shape), clipped);
    }

    /** Returns room for decoded elements. A large tensor stays off the heap, where it could not be refused. */
    private static MemorySegment room(long bytes) {
        return bytes > MOST_ON_HEAP
                ? Views.allocate(bytes)
                : MemorySegment.ofArray(new long[(int) Math.ceilDiv(bytes, Long.BYTES)])
                        .asSlice(0, bytes);
    }

    /** Returns the bytes of elements that are written as a list of numbers. */
    private static MemorySegment listed(Wire wire, DataType type, long count) {
        int field = type == DataType.FLOAT32 ? FLOAT_DATA : type == DataType.INT64 ? INT64_DATA : INT32_DATA;
        int size = type.fileBytes();
        // Each takes a byte of the file at least.
        MemorySegment data = room(Math.min(count, wire.size()) * size);
        long[] filled = {0};
        while (wire.next()) {
            if (wire.field() == field) {
                wire.numbers(field == FLOAT_DATA, number -> {
                    if (filled[0] == data.byteSize()) {
                        throw wire.malformed("a tensor has more elements than the " + count + " of its shape");
                    }
                    for (int i = 0; i < size; i++) {
                        data.set(ValueLayout.JAVA_BYTE, filled[0]++, (byte) (number >> (Byte.SIZE * i)));
                    }
                });
            }
        }
        return data.asSlice(0, filled[0]);
    }
}
