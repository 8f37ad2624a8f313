package dev.isomer.models.embedding;

import dev.isomer.models.encoder.Tokens;

/**
 * A text's ids, which the model reads in windows. Every window has the ids that stand before and after the text itself:
 * the special tokens and the prompt. Between those, each window but the last is full.
 */
public final class TokenizedText {
    private final int[] ids;
    private final int before;
    private final int after;
    private final int room;
    private final int skipped;
    private final boolean truncated;

    private TokenizedText(int[] ids, int before, int after, int room, int skipped, boolean truncated) {
        this.ids = ids;
        this.before = before;
        this.after = after;
        this.room = room;
        this.skipped = skipped;
        this.truncated = truncated;
    }

    /** Returns a text whose first {@code skipped} ids are not pooled. */
    static TokenizedText inOneWindow(int[] ids, int skipped, boolean truncated) {
        return new TokenizedText(ids, 0, 0, ids.length, skipped, truncated);
    }

    /** Returns a text whose first {@code before} and last {@code after} ids surround at most {@code room} others. */
    static TokenizedText inWindows(int[] ids, int before, int after, int room, int skipped) {
        return new TokenizedText(ids, before, after, room, skipped, false);
    }

    /** Returns the number of ids, with those that every window repeats counted once. */
    public int tokens() {
        return ids.length;
    }

    /** Returns whether some of the text was left out. */
    public boolean truncated() {
        return truncated;
    }

    int windows() {
        return ownTokens() <= room ? 1 : Math.ceilDiv(ownTokens(), room);
    }

    /** Returns the ids that the model reads in a window. */
    Tokens window(int index) {
        if (windows() == 1) {
            return new Tokens(ids).skipping(skipped);
        }
        int own = ownTokens(index);
        int[] window = new int[before + own + after];
        System.arraycopy(ids, 0, window, 0, before);
        System.arraycopy(ids, before + index * room, window, before, own);
        System.arraycopy(ids, ids.length - after, window, before + own, after);
        return new Tokens(window).skipping(skipped);
    }

    /** Returns the fraction of the text's own tokens that lie in a window. */
    float share(int index) {
        return (float) ((double) ownTokens(index) / ownTokens());
    }

    private int ownTokens() {
        return ids.length - before - after;
    }

    private int ownTokens(int index) {
        return Math.min(room, ownTokens() - index * room);
    }
}
