package dev.isomer.models.encoder;

import dev.isomer.tensor.Context;

/** A network that gives a row for each token or for each text, as its {@link EncoderTask} says. Thread-safe. */
public abstract class Encoder implements AutoCloseable {
    Encoder() {}

    /** Returns the number of components in a row. */
    public abstract int width();

    /** Returns whether so many texts, with so many tokens in all and in the longest, may share a step. */
    abstract boolean takes(int texts, int tokens, int longest);

    /**
     * Plans steps that end in {@code head}.
     *
     * @param view of the context that holds the weights
     * @param texts the most in a step
     * @param tokens the most in a step
     */
    abstract Lane lane(Context view, Head head, int texts, int tokens);

    /** Frees the weights. */
    @Override
    public abstract void close();
}
