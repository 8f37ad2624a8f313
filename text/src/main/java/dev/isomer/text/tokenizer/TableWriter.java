package dev.isomer.text.tokenizer;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Consumer;

/** Writes what {@link TableReader} reads: little-endian numbers, and arrays that each follow their length. */
final class TableWriter {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    TableWriter integer(int value) {
        return put(Integer.BYTES, bytes -> bytes.putInt(value));
    }

    TableWriter flag(boolean value) {
        return integer(value ? 1 : 0);
    }

    /** Writes the place of {@code value} in {@code choices}. */
    <T> TableWriter choice(T value, List<? extends T> choices) {
        int index = choices.indexOf(value);
        if (index < 0) {
            throw new IllegalArgumentException(value + " has no number in the saved form");
        }
        return integer(index);
    }

    <T> TableWriter list(List<T> elements, Consumer<T> write) {
        integer(elements.size());
        elements.forEach(write);
        return this;
    }

    TableWriter string(String text) {
        return chars(text.toCharArray());
    }

    TableWriter bytes(byte[] values) {
        return integer(values.length).put(values.length, bytes -> bytes.put(values));
    }

    TableWriter chars(char[] values) {
        return integer(values.length)
                .put(
                        values.length * Character.BYTES,
                        bytes -> bytes.asCharBuffer().put(values));
    }

    TableWriter ints(int[] values) {
        return integer(values.length)
                .put(values.length * Integer.BYTES, bytes -> bytes.asIntBuffer().put(values));
    }

    TableWriter longs(long[] values) {
        return integer(values.length)
                .put(values.length * Long.BYTES, bytes -> bytes.asLongBuffer().put(values));
    }

    TableWriter doubles(double[] values) {
        return integer(values.length)
                .put(
                        values.length * Double.BYTES,
                        bytes -> bytes.asDoubleBuffer().put(values));
    }

    byte[] toByteArray() {
        return out.toByteArray();
    }

    private TableWriter put(int size, Consumer<ByteBuffer> fill) {
        ByteBuffer bytes = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
        fill.accept(bytes);
        out.writeBytes(bytes.array());
        return this;
    }
}
