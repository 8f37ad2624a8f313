package dev.isomer.text.tokenizer;

import java.util.Arrays;

/** Numbered strings laid end to end in one array: loading makes no object for each, and neighbours join for free. */
final class StringPool {
    private char[] chars = new char[1 << 12];
    private int[] starts = new int[1 << 10];
    private int size;

    void add(char[] source, int offset, int length) {
        int start = append(length);
        System.arraycopy(source, offset, chars, start, length);
    }

    void add(String source, int from, int to) {
        int start = append(to - from);
        source.getChars(from, to, chars, start);
    }

    /** Makes room for one more string, and returns where it starts. */
    private int append(int length) {
        int start = starts[size];
        if (start + length > chars.length) {
            chars = Arrays.copyOf(chars, Math.max(start + length, chars.length * 2));
        }
        if (++size == starts.length) {
            starts = Arrays.copyOf(starts, size * 2);
        }
        starts[size] = start + length;
        return start;
    }

    int size() {
        return size;
    }

    /** Returns the backing array, which is valid until the next {@link #add}. */
    char[] chars() {
        return chars;
    }

    /** Returns where a string starts in {@link #chars}, which is also where the one before it ends. */
    int start(int index) {
        return starts[index];
    }

    String get(int index) {
        return new String(chars, starts[index], starts[index + 1] - starts[index]);
    }
}
