package dev.isomer.tensor.saved;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.FilterLayout;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;

/** What an entry's bytes mean. */
sealed interface EntryForm {
    record Raw() implements EntryForm {}

    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    record Strided(ElementType type, long[] shape, long[] strides) implements EntryForm {}

    /** {@code outputs} rows, from {@code first} on, of a packed matrix of {@code held}. */
    record MatrixRows(WeightFormat format, long held, long inputs, long first, long outputs) implements EntryForm {}

    record ExpertStack(WeightFormat format, int experts, long outputs, long inputs) implements EntryForm {}

    record Filters(FilterLayout layout) implements EntryForm {}

    default byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            write(new DataOutputStream(bytes));
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return bytes.toByteArray();
    }

    private void write(DataOutput out) throws IOException {
        switch (this) {
            case Raw() -> {}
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

    /** What a later release may have added is {@link Reason#UNSUPPORTED_VERSION}. */
    static EntryForm decode(byte[] bytes) {
        try {
            return bytes.length == 0 ? new Raw() : read(new DataInputStream(new ByteArrayInputStream(bytes)));
        } catch (IOException malformed) {
            throw View.invalid("the description is malformed");
        }
    }

    private static EntryForm read(DataInput in) throws IOException {
        String kind = in.readUTF();
        return switch (kind) {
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
            default -> throw unknown(kind);
        };
    }

    private static IsomerException unknown(String name) {
        return new IsomerException(Reason.UNSUPPORTED_VERSION, name + " is not known to this release");
    }

    private static <E extends Enum<E>> E named(DataInput in, Class<E> constants) throws IOException {
        String name = in.readUTF();
        try {
            return Enum.valueOf(constants, name);
        } catch (IllegalArgumentException absent) {
            throw unknown(name);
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
