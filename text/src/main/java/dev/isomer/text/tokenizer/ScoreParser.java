package dev.isomer.text.tokenizer;

import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;

/**
 * Reads a score as {@code tokenizers} does: its digits are rounded to a double, and then divided by a power of ten. The
 * result may be a unit in the last place from the nearest double, which decides between paths that would otherwise tie.
 */
final class ScoreParser {
    /** As many as always fit in a long. No printed double has more that are significant. */
    private static final long MOST_DIGITS = 100_000_000_000_000_000L;

    /** Larger powers of ten are not exact. */
    private static final double LARGEST_SCALE = 1e22;

    private ScoreParser() {}

    /** Returns the number that is the parser's current token. */
    static double read(JsonParser parser) throws IOException {
        char[] text = parser.getTextCharacters();
        int start = parser.getTextOffset();
        int end = start + parser.getTextLength();
        boolean negative = text[start] == '-';
        boolean fraction = false;
        long digits = 0;
        double scale = 1;
        for (int at = negative ? start + 1 : start; at < end; at++) {
            char c = text[at];
            if (c == '.') {
                fraction = true;
            } else if (c < '0' || c > '9' || digits >= MOST_DIGITS || scale >= LARGEST_SCALE) {
                return parser.getDoubleValue();
            } else {
                digits = digits * 10 + (c - '0');
                scale *= fraction ? 10 : 1;
            }
        }
        return (double) (negative ? -digits : digits) / scale;
    }
}
