package dev.isomer.text.tokenizer;

import java.util.Arrays;

/** A growing list of unboxed ints. */
final class IntList {
    private static final int[] EMPTY = {};

    private int[] values;
    private int size;

    IntList() {
        this(16);
    }

    IntList(int capacity) {
        values = capacity == 0 ? EMPTY : new int[capacity];
    }

    /** Returns a list that takes over {@code values}, of which there are some. */
    static IntList of(int[] values) {
        IntList list = new IntList();
        list.values = values;
        list.size = values.length;
        return list;
    }

    void add(int value) {
        if (size == values.length) {
            values = Arrays.copyOf(values, Math.max(16, size * 2));
        }
        values[size++] = value;
    }

    void add(int first, int second) {
        add(first);
        add(second);
    }

    void addAll(int[] more) {
        for (int value : more) {
            add(value);
        }
    }

    int get(int index) {
        return values[index];
    }

    void set(int index, int value) {
        values[index] = value;
    }

    int removeLast() {
        return values[--size];
    }

    void removeFirst(int count) {
        size -= count;
        System.arraycopy(values, count, values, 0, size);
    }

    void truncate(int newSize) {
        size = newSize;
    }

    int size() {
        return size;
    }

    void copyTo(int[] array, int at) {
        System.arraycopy(values, 0, array, at, size);
    }

    int[] toArray() {
        return Arrays.copyOf(values, size);
    }
}
