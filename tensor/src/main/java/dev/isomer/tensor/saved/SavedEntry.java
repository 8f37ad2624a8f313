package dev.isomer.tensor.saved;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.ops.FilterLayout;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Where an entry lies in a file's data, and what its bytes mean. Entries may share their bytes. */
record SavedEntry(long offset, long length, Form form) {
    sealed interface Form {}

    record Raw() implements Form {}

    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    record Strided(ElementType type, long[] shape, long[] strides) implements Form {}

    /** {@code outputs} rows, from {@code first} on, of a packed matrix of {@code held}. */
    record MatrixRows(WeightFormat format, long held, long inputs, long first, long outputs) implements Form {}

    record ExpertStack(WeightFormat format, int experts, long outputs, long inputs) implements Form {}

    record Filters(FilterLayout layout) implements Form {}

    void write(DataOutput out) throws IOException {
        out.writeLong(offset);
        out.writeLong(length);
        switch (form) {
            case Raw() -> out.writeUTF("bytes");
            case Strided(ElementType type, long[] shape, long[] strides) -> {
                out.writeUTF("tensor");
                out.writeUTF(type.name());
                writeNumbers(out, shape);
                writeNumbers(out, strides);
            }
            case MatrixRows(WeightFormat format, long held, long inputs, long first, long outputs) -> {
                out.writeUTF("matrix");
                out.writeUTF(format.name());
                out.writeLong(held);
                out.writeLong(inputs);
                out.writeLong(first);
                out.writeLong(outputs);
            }
            case ExpertStack(WeightFormat format, int experts, long outputs, long inputs) -> {
                out.writeUTF("experts");
                out.writeUTF(format.name());
                out.writeInt(experts);
                out.writeLong(outputs);
                out.writeLong(inputs);
            }
            case Filters(FilterLayout layout) -> {
                out.writeUTF("filters");
                out.writeUTF(layout.type().name());
                out.writeLong(layout.outputs());
                out.writeLong(layout.channels());
                writeNumbers(
                        out, layout.sizes().stream().mapToLong(size -> size).toArray());
                out.writeInt(layout.groups());
                out.writeBoolean(layout.transposed());
                out.writeInt(layout.tile());
            }
        }
    }

    /** Throws {@link UnknownName} for what a later release may have added. */
    static SavedEntry read(DataInput in) throws IOException {
        long offset = in.readLong();
        long length = in.readLong();
        String kind = in.readUTF();
        Form form = switch (kind) {
            case "bytes" -> new Raw();
            case "tensor" -> new Strided(named(in, ElementType.class), readNumbers(in), readNumbers(in));
            case "matrix" ->
                new MatrixRows(
                        named(in, WeightFormat.class), in.readLong(), in.readLong(), in.readLong(), in.readLong());
            case "experts" ->
                new ExpertStack(named(in, WeightFormat.class), in.readInt(), in.readLong(), in.readLong());
            case "filters" ->
                new Filters(new FilterLayout(
                        named(in, ElementType.class),
                        in.readLong(),
                        in.readLong(),
                        sizes(readNumbers(in)),
                        in.readInt(),
                        in.readBoolean(),
                        in.readInt()));
            default -> throw new UnknownName(kind);
        };
        return new SavedEntry(offset, length, form);
    }

    /** A kind of entry, a type or a format that this release does not have. */
    static final class UnknownName extends IOException {
        private static final long serialVersionUID = 1;

        UnknownName(String name) {
            super(name);
        }
    }

    private static <E extends Enum<E>> E named(DataInput in, Class<E> constants) throws IOException {
        String name = in.readUTF();
        try {
            return Enum.valueOf(constants, name);
        } catch (IllegalArgumentException unknown) {
            throw new UnknownName(name);
        }
    }

    private static List<Integer> sizes(long[] numbers) {
        return Arrays.stream(numbers)
                .mapToObj(size -> Math.clamp(size, 0, Integer.MAX_VALUE))
                .toList();
    }

    private static void writeNumbers(DataOutput out, long[] numbers) throws IOException {
        out.writeByte(numbers.length);
        for (long number : numbers) {
            out.writeLong(number);
        }
    }

    private static long[] readNumbers(DataInput in) throws IOException {
        long[] numbers = new long[in.readUnsignedByte()];
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] = in.readLong();
        }
        return numbers;
    }
}
