package dev.isomer.tensor;

import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;

/**
 * A matrix of {@link #outputs} rows and {@link #inputs} columns, packed once by {@link Context#pack} for {@link
 * Ops#linear} and {@link Ops#embedding}. It keeps its stored width. {@link Context#packFilters} packs one for
 * {@link Ops#convolve} alone. Its memory is freed when it or its context closes.
 */
public sealed interface Weights extends AutoCloseable permits PackedWeights, PackedFilters {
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
