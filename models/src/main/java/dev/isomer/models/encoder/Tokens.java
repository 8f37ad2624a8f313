package dev.isomer.models.encoder;

/** What an encoder reads at once: a text or a pair, with its special tokens. Nobody may change the arrays. */
public final class Tokens {
    final int[] ids;
    final int[] types;
    final int skipped;

    /** Takes each token's id, and its type id, which says to which text of a pair it belongs. */
    public Tokens(int[] ids, int[] types) {
        this(ids, types, 0);
    }

    private Tokens(int[] ids, int[] types, int skipped) {
        this.ids = ids;
        this.types = types;
        this.skipped = skipped;
    }

    /** Takes the ids of a single text. */
    public Tokens(int[] ids) {
        this(ids, new int[ids.length]);
    }

    /** Returns the same tokens, of which a head that pools is to leave out so many at the start. */
    public Tokens skipping(int count) {
        return new Tokens(ids, types, count);
    }

    /** Returns the number of tokens. */
    public int length() {
        return ids.length;
    }
}
