package dev.isomer.tensor;

import dev.isomer.tensor.ops.PackedWeights;

/**
 * A matrix of {@link #outputs} rows and {@link #inputs} columns, packed once by {@link Context#pack} for {@link
 * Ops#linear} and {@link Ops#embedding}. It keeps its stored width. Its memory is freed when it or its context closes.
 */
public sealed interface Weights extends AutoCloseable permits PackedWeights {
    /** Returns the number of rows. */
    long outputs();

    /** Returns the number of columns. */
    long inputs();

    /** Returns how the elements are stored. */
    WeightFormat format();

    /** Frees the memory. Closing again does nothing. */
    @Override
    void close();
}
