package dev.isomer.tensor.quantized;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Properties;

/**
 * The grid of an IQ format: the runs of 4 or 8 codes that an index can name. They come from {@code grids.properties}. A word holds
 * eight codes: byte {@code i} has code {@code i}, and above it code {@code i + 4}. With runs of four, those are two entries.
 *
 * @param run the codes in an entry
 */
record Codebook(int run, MemorySegment words) {
    private static final int DIGITS = 4;

    static Codebook of(String name, int run) {
        Properties grids = new Properties();
        try (InputStream text = Codebook.class.getResourceAsStream("grids.properties")) {
            grids.load(text);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        String digits = Objects.requireNonNull(grids.getProperty(name));
        int bits = Short.SIZE / run;
        int[] words = new int[digits.length() / DIGITS * run / 8];
        for (int code = 0; code < 8 * words.length; code++) {
            int start = code / run * DIGITS;
            int level =
                    (HexFormat.fromHexDigits(digits, start, start + DIGITS) >> (code % run * bits)) & ((1 << bits) - 1);
            words[code / 8] |= level << (code % 4 * Byte.SIZE + code % 8 / 4 * 4);
        }
        return new Codebook(run, MemorySegment.ofArray(words).asReadOnly());
    }

    /** Returns the number of words. */
    long length() {
        return words.byteSize() / Integer.BYTES;
    }
}
