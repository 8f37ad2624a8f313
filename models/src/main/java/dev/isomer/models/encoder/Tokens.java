package dev.isomer.models.encoder;

/** What an encoder reads at once: a text or a pair, with its special tokens. Nobody may change the arrays. */
public final class Tokens {
    final int[] ids;
    final int[] types;

    /** Takes each token's id, and its type id, which says to which text of a pair it belongs. */
    public Tokens(int[] ids, int[] types) {
        this.ids = ids;
        this.types = types;
    }

    /** Takes the ids of a single text. */
    public Tokens(int[] ids) {
        this(ids, new int[ids.length]);
    }

    /** Returns the number of tokens. */
    public int length() {
        return ids.length;
    }
}
