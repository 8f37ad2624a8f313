package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Reads what a {@link TableWriter} wrote. It trusts no length, so it allocates no more than the bytes hold. */
final class TableReader {
    private final ByteBuffer bytes;
    private final String source;

    TableReader(ByteBuffer bytes, String source) {
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
        this.source = source;
    }

    String source() {
        return source;
    }

    /** Throws unless {@code sound}. The {@code problem} completes "the tokenizer's tables are damaged: …". */
    void require(boolean sound, String problem) {
        if (!sound) {
            throw damaged(problem);
        }
    }

    IsomerException damaged(String problem) {
        return new IsomerException(
                Reason.INVALID_INPUT, source + ": the tokenizer's tables are damaged: " + problem + ".");
    }

    boolean isAtEnd() {
        return !bytes.hasRemaining();
    }

    int integer() {
        require(bytes.remaining() >= Integer.BYTES, "they are cut short");
        return bytes.getInt();
    }

    /** Reads a number in {@code [from, to)}. */
    int integer(int from, int to) {
        int value = integer();
        require(value >= from && value < to, "a number is out of range");
        return value;
    }

    boolean flag() {
        return integer(0, 2) == 1;
    }

    <T> T choice(List<T> choices) {
        return choices.get(integer(0, choices.size()));
    }

    <T> List<T> list(int most, Supplier<T> read) {
        List<T> elements = new ArrayList<>();
        for (int left = integer(0, most + 1); left > 0; left--) {
            elements.add(read.get());
        }
        return elements;
    }

    String string() {
        return new String(chars());
    }

    byte[] bytes() {
        ByteBuffer array = array(Byte.BYTES);
        byte[] values = new byte[array.remaining()];
        array.get(values);
        return values;
    }

    char[] chars() {
        ByteBuffer array = array(Character.BYTES);
        char[] values = new char[array.remaining() / Character.BYTES];
        array.asCharBuffer().get(values);
        return values;
    }

    int[] ints() {
        ByteBuffer array = array(Integer.BYTES);
        int[] values = new int[array.remaining() / Integer.BYTES];
        array.asIntBuffer().get(values);
        return values;
    }

    /** Reads numbers in {@code [from, to)}. */
    int[] ints(int from, int to) {
        int[] values = ints();
        require(areWithin(values, from, to), "a table holds a number that is out of range");
        return values;
    }

    /** Reads a hash table whose slots hold an index below {@code count}, plus one. A search of it ends at a 0. */
    int[] hashTable(int count) {
        int[] slots = ints(0, count + 1);
        int free = 0;
        while (free < slots.length && slots[free] != 0) {
            free++;
        }
        requireFreeSlot(slots.length, free < slots.length);
        return slots;
    }

    void requireFreeSlot(int slots, boolean hasFree) {
        require(slots > 1 && Integer.bitCount(slots) == 1 && hasFree, "a hash table is full or of the wrong size");
    }

    long[] longs() {
        ByteBuffer array = array(Long.BYTES);
        long[] values = new long[array.remaining() / Long.BYTES];
        array.asLongBuffer().get(values);
        return values;
    }

    double[] doubles() {
        ByteBuffer array = array(Double.BYTES);
        double[] values = new double[array.remaining() / Double.BYTES];
        array.asDoubleBuffer().get(values);
        return values;
    }

    private ByteBuffer array(int elementBytes) {
        int length = integer();
        require(length >= 0 && length <= bytes.remaining() / elementBytes, "they are cut short");
        ByteBuffer array = bytes.slice(bytes.position(), length * elementBytes).order(ByteOrder.LITTLE_ENDIAN);
        bytes.position(bytes.position() + array.remaining());
        return array;
    }

    private static boolean areWithin(int[] values, int from, int to) {
        for (int value : values) {
            if (value < from || value >= to) {
                return false;
            }
        }
        return true;
    }
}
