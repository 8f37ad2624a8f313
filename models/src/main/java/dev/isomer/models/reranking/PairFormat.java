package dev.isomer.models.reranking;

/** How a model reads a query with a passage. Immutable. */
interface PairFormat {
    /** Returns all the tokens that surround a passage. */
    PairFrame frame(String query);

    /** Returns the ids of a passage alone. */
    int[] passage(String text);
}
