package dev.isomer.text.grammar;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A fixed list of texts, sorted so that those with a common prefix are a range. */
final class LiteralSet implements JsonShape {
    private final byte[][] sorted;
    private final int[] origins;

    LiteralSet(List<String> texts) {
        byte[][] bytes = texts.stream()
                .map(text -> text.getBytes(StandardCharsets.UTF_8))
                .toArray(byte[][]::new);
        origins = IntStream.range(0, bytes.length)
                .boxed()
                .sorted((a, b) -> Arrays.compareUnsigned(bytes[a], bytes[b]))
                .mapToInt(i -> i)
                .toArray();
        sorted = Arrays.stream(origins).mapToObj(i -> bytes[i]).toArray(byte[][]::new);
    }

    @Override
    public DfaState start(int room, LazyDfa machine) {
        return machine.at(all());
    }

    Prefix all() {
        return new Prefix(this, 0, sorted.length, 0);
    }

    /** The words from {@code from} up to {@code to}, whose first {@code length} bytes are written. */
    record Prefix(LiteralSet words, int from, int to, int length) implements GrammarTerm {
        @Override
        public boolean complete() {
            return words.sorted[from].length == length;
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            Prefix longer = after(symbol);
            if (longer == null) {
                return null;
            }
            return words.sorted[longer.to - 1].length == longer.length ? machine.done() : machine.at(longer);
        }

        @Nullable
        Prefix after(int symbol) {
            int first = firstFrom(symbol);
            return first == to || byteOf(first) != symbol
                    ? null
                    : new Prefix(words, first, firstFrom(symbol + 1), length + 1);
        }

        /** Returns the place of one of the words in the list that they were given in, or -1 if none is wanted. */
        int find(IntPredicate wanted) {
            for (int i = from; i < to; i++) {
                if (wanted.test(words.origins[i])) {
                    return words.origins[i];
                }
            }
            return -1;
        }

        private int firstFrom(int symbol) {
            int low = from;
            int high = to;
            while (low < high) {
                int middle = (low + high) >>> 1;
                if (byteOf(middle) < symbol) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return low;
        }

        private int byteOf(int word) {
            return length < words.sorted[word].length ? words.sorted[word][length] & 0xFF : -1;
        }
    }
}
