package dev.isomer.formats.onnx;

import dev.isomer.formats.file.StoredShapes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A tensor in an ONNX file.
 *
 * @param data its elements, row-major and little-endian, which may still lie in the file. Each has at least one byte
 */
public record TensorProto(String name, DataType type, List<Long> shape, MemorySegment data) {
    /** The float32 scalar 0. */
    public static final TensorProto ZERO = new TensorProto(
            "", DataType.FLOAT32, List.of(), MemorySegment.ofArray(new float[1]).asReadOnly());

    private static final int DIMS = 1;
    private static final int DATA_TYPE = 2;
    private static final int FLOAT_DATA = 4;
    private static final int INT32_DATA = 5;
    private static final int INT64_DATA = 7;
    private static final int NAME = 8;
    private static final int RAW_DATA = 9;
    private static final int DOUBLE_DATA = 10;
    private static final int UINT64_DATA = 11;
    private static final int EXTERNAL_DATA = 13;
    private static final int DATA_LOCATION = 14;
    private static final int MOST_ON_HEAP = 1 << 16;

    /** Returns null for a type that Isomer does not read, and adds it to {@code unsupported}. */
    static @Nullable TensorProto parse(ProtoReader wire, ExternalData external, Set<String> unsupported) {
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
        long count = StoredShapes.count(dims, wire.source() + ", tensor \"" + name + "\"");
        long bytes = Math.ceilDiv(count * type.bits(), Byte.SIZE);
        MemorySegment data = outside
                ? external.bytes(name, location, bytes)
                : raw != null ? raw : listed(wire.again(), type, count, bytes);
        if (data.byteSize() != bytes) {
            throw wire.malformed(
                    "the tensor \"" + name + "\", " + type + dims + ", has " + data.byteSize() + " bytes of data");
        }
        return new TensorProto(
                name, type, List.copyOf(dims), type.bits() < Byte.SIZE ? unpacked(data, type, count) : data);
    }

    /** Gives each element a byte. In the file, the first of those that share one has its lowest bits. */
    private static MemorySegment unpacked(MemorySegment packed, DataType type, long count) {
        MemorySegment data = allocate(count);
        int bits = type.bits();
        int spare = Integer.SIZE - bits;
        boolean signed = type.isSignedInteger();
        for (long i = 0; i < count; i++) {
            int top = packed.get(ValueLayout.JAVA_BYTE, i * bits / Byte.SIZE) << (spare - (int) (i * bits % Byte.SIZE));
            data.set(ValueLayout.JAVA_BYTE, i, (byte) (signed ? top >> spare : top >>> spare));
        }
        return data;
    }

    /** Returns an int64 scalar. */
    static TensorProto of(long value) {
        return new TensorProto("", DataType.INT64, List.of(), MemorySegment.ofArray(new long[] {value}));
    }

    /** Returns whether all its bits are 0. */
    boolean isZero() {
        return data.mismatch(allocate(data.byteSize())) < 0;
    }

    TensorProto copy() {
        return new TensorProto(name, type, shape, allocate(data.byteSize()).copyFrom(data));
    }

    /** Returns the number of elements. */
    public long size() {
        return data.byteSize() / type.bytes();
    }

    /** Returns room for decoded elements. A large tensor stays off the heap, where it could not be refused. */
    public static MemorySegment allocate(long bytes) {
        if (bytes <= MOST_ON_HEAP) {
            return MemorySegment.ofArray(new long[(int) Math.ceilDiv(bytes, Long.BYTES)])
                    .asSlice(0, bytes);
        }
        try {
            return Arena.ofAuto().allocate(bytes, Long.BYTES);
        } catch (OutOfMemoryError e) {
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY, "There is no memory for a tensor of " + bytes + " bytes in an ONNX file.", e);
        }
    }

    /** Returns the bytes of elements that are written as a list of numbers. */
    private static MemorySegment listed(ProtoReader wire, DataType type, long count, long bytes) {
        int field = switch (type) {
            case FLOAT32 -> FLOAT_DATA;
            case FLOAT64 -> DOUBLE_DATA;
            case INT64 -> INT64_DATA;
            case UINT32, UINT64 -> UINT64_DATA;
            default -> INT32_DATA;
        };
        int size = type.bytes();
        // Each takes a byte of the file at least.
        MemorySegment data = allocate(Math.min(bytes, wire.size() * size));
        long[] filled = {0};
        while (wire.next()) {
            if (wire.field() == field) {
                LongConsumer each = number -> {
                    if (filled[0] == data.byteSize()) {
                        throw wire.malformed("a tensor has more elements than the " + count + " of its shape");
                    }
                    for (int i = 0; i < size; i++) {
                        data.set(ValueLayout.JAVA_BYTE, filled[0]++, (byte) (number >> (Byte.SIZE * i)));
                    }
                };
                if (field == DOUBLE_DATA) {
                    wire.doubles(each);
                } else {
                    wire.numbers(field == FLOAT_DATA, each);
                }
            }
        }
        return data.asSlice(0, filled[0]);
    }
}
