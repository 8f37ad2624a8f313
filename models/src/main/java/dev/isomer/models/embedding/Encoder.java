package dev.isomer.models.embedding;

import dev.isomer.tensor.Context;

/** A network that gives each token of a text a vector, or that pools those itself. Thread-safe. */
interface Encoder extends AutoCloseable {
    /** Returns the number of components in a vector that it gives. */
    int hidden();

    /** Returns whether so many texts, with so many tokens in all and in the longest, may share a step. */
    boolean takes(int texts, int tokens, int longest);

    /**
     * Plans steps that end in {@code head}.
     *
     * @param view of the context that holds the weights
     * @param texts the most in a step
     * @param tokens the most in a step
     */
    Lane lane(Context view, Head head, int texts, int tokens);

    /** Frees the weights. */
    @Override
    void close();
}
