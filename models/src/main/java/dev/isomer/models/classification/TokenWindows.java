package dev.isomer.models.classification;

/**
 * How a text's tokens are divided among the fewest windows that hold them. The windows' lengths differ by at most one, so
 * none is a scrap, and neighbours share {@code overlap} tokens.
 */
record TokenWindows(int tokens, int count, int overlap) {
    private static final int MOST_OVERLAP = 128;

    /** Covers all tokens with windows of up to {@code room}. */
    static TokenWindows covering(int tokens, int room) {
        if (tokens <= room) {
            return new TokenWindows(tokens, 1, 0);
        }
        int overlap = Math.min(room / 4, MOST_OVERLAP);
        return new TokenWindows(tokens, Math.ceilDiv(tokens - overlap, room - overlap), overlap);
    }

    int start(int window) {
        return (int) ((long) window * (tokens - overlap) / count);
    }

    int end(int window) {
        return start(window + 1) + overlap;
    }
}
