package dev.isomer.text.tokenizer;

/** Which pairs of tokens join, in what order, and into what. Immutable. */
sealed interface Merges permits ListedMerges, ScoredMerges {
    /** Returns the rank of a pair, or -1 if it does not join. The lowest joins first; of equals, the leftmost. */
    int rank(int left, int right);

    /** Returns the token that a pair with a rank becomes. */
    int result(int left, int right);

    void write(TableWriter out);
}
