package dev.isomer.models.classification;

import dev.isomer.models.encoder.Tokens;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Encoding;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A text or a pair in windows. Each has a part of one text, and all that surrounds it: the special tokens and the other text.
 *
 * @param first the index in the encoding of the first token of the text that is divided
 */
record WindowedText(Encoding encoding, int first, TokenWindows windows) {
    /** A window's own part takes at least one in so many of its tokens. With less, the work is many times the text's. */
    private static final int LEAST_SHARE = 8;

    /** Divides a text, or the longer text of a pair. */
    static WindowedText of(Encoding encoding, int maxTokens) {
        int longer = tokensOf(encoding, 0).count() >= tokensOf(encoding, 1).count() ? 0 : 1;
        int first = tokensOf(encoding, longer).findFirst().orElse(0);
        int tokens = (int) tokensOf(encoding, longer).count();
        int others = encoding.size() - tokens;
        if (encoding.size() > maxTokens && maxTokens - others < Math.ceilDiv(maxTokens, LEAST_SHARE)) {
            boolean pair = tokensOf(encoding, 1 - longer).findAny().isPresent();
            throw new IsomerException(
                    Reason.TOO_LONG,
                    (pair ? "The shorter text of a pair and the" : "The") + " special tokens take " + others
                            + " tokens, which leaves too little of a window of " + maxTokens + " for the "
                            + (pair ? "longer one. Shorten one of them, or ask for truncation." : "text."));
        }
        return new WindowedText(encoding, first, TokenWindows.covering(tokens, maxTokens - others));
    }

    private static IntStream tokensOf(Encoding encoding, int sequence) {
        return IntStream.range(0, encoding.size()).filter(token -> encoding.sequence(token) == sequence);
    }

    /** Returns what the encoder reads of each window, with type ids that are all 0 unless it is {@code typed}. */
    List<Tokens> tokens(boolean typed) {
        int[] ids = encoding.ids();
        int[] types = typed ? encoding.typeIds() : new int[ids.length];
        return IntStream.range(0, windows.count())
                .mapToObj(window -> new Tokens(part(ids, window), part(types, window)))
                .toList();
    }

    private int[] part(int[] all, int window) {
        int length = windows.end(window) - windows.start(window);
        int rest = first + windows.tokens();
        int[] part = Arrays.copyOf(all, all.length - windows.tokens() + length);
        System.arraycopy(all, first + windows.start(window), part, first, length);
        System.arraycopy(all, rest, part, first + length, all.length - rest);
        return part;
    }
}
