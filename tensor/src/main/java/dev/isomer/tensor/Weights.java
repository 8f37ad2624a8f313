package dev.isomer.tensor;

import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;

/**
 * A matrix of {@link #outputs} rows and {@link #inputs} columns, packed once by {@link Context#pack} for {@link
 * Ops#linear} and {@link Ops#embedding}. It keeps its stored width. {@link Context#packFilters} packs one for
 * {@link Ops#convolve} alone. Its memory is freed when it or its context closes.
 */
public sealed interface Weights extends AutoCloseable permits PackedWeights, PackedFilters {
    /** What the first index of {@link #rows} must be a multiple of. */
    int ROW_GROUP = 32;

    /** Returns the bytes that a matrix takes when it is packed, a multiple of 64. */
    static long bytes(WeightFormat format, long outputs, long inputs) {
        return PackedWeights.bytes(format, outputs, inputs);
    }

    /**
     * Returns some of its rows, in the same memory. {@code from} must be a multiple of {@link #ROW_GROUP}, and so must {@code to}
     * unless it is the end. In a graph, products of one tensor with neighbouring rows of the same weights become one product.
     */
    Weights rows(long from, long to);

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
