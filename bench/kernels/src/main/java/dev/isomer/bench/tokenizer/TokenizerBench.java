package dev.isomer.bench.tokenizer;

import dev.isomer.text.Encoding;
import dev.isomer.text.Tokenizer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** {@code bench/run book}: the time to encode one long text, with offsets. */
public final class TokenizerBench {
    /** Of warm-up, and then of measurement. */
    private static final long NANOSECONDS = 1_000_000_000L;

    private static final int LEAST_CALLS = 5;

    private TokenizerBench() {}

    /** Takes a tokenizer's folder and a text file. */
    public static void main(String[] args) throws IOException {
        Tokenizer tokenizer = Tokenizer.load(Path.of(args[0]));
        String text = Files.readString(Path.of(args[1]));
        double first = milliseconds(tokenizer, text);
        median(tokenizer, text);
        double median = median(tokenizer, text);
        Encoding tokens = tokenizer.encode(text);
        int[] ids = tokens.ids();
        long sum = 0;
        for (int i = 0; i < ids.length; i++) {
            sum += (long) ids[i] + tokens.start(i) + tokens.end(i);
        }
        System.out.printf(Locale.ROOT, "{\"first_ms\": %f, \"median_ms\": %f, \"sum\": %d}%n", first, median, sum);
    }

    private static double median(Tokenizer tokenizer, String text) {
        List<Double> times = new ArrayList<>();
        for (long start = System.nanoTime(); System.nanoTime() - start < NANOSECONDS || times.size() < LEAST_CALLS; ) {
            times.add(milliseconds(tokenizer, text));
        }
        times.sort(null);
        return times.get(times.size() / 2);
    }

    private static double milliseconds(Tokenizer tokenizer, String text) {
        long start = System.nanoTime();
        if (tokenizer.encode(text).size() == 0) {
            throw new IllegalArgumentException("The text has no tokens.");
        }
        return (double) (System.nanoTime() - start) / 1e6;
    }
}
