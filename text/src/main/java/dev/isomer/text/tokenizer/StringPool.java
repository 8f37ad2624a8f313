package dev.isomer.text.tokenizer;

import java.util.Arrays;

/** Numbered strings laid end to end in one array: loading makes no object for each, and neighbours join for free. */
final class StringPool {
    private char[] chars;
    private int[] starts;
    private int size;

    StringPool() {
        this(new char[1 << 12], new int[1 << 10], 0);
    }

    private StringPool(char[] chars, int[] starts, int size) {
        this.chars = chars;
        this.starts = starts;
        this.size = size;
    }

    static StringPool read(TableReader in) {
        char[] chars = in.chars();
        int[] starts = in.ints();
        int end = 0;
        int sound = 0;
        while (sound < starts.length && starts[sound] >= end) {
            end = starts[sound++];
        }
        in.require(sound > 0 && sound == starts.length && end == chars.length, "the tokens' bounds are out of order");
        return new StringPool(chars, starts, starts.length - 1);
    }

    void write(TableWriter out) {
        out.chars(Arrays.copyOf(chars, starts[size])).ints(Arrays.copyOf(starts, size + 1));
    }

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
