package dev.isomer.tensor;

import dev.isomer.tensor.ops.PackedExperts;

/**
 * A matrix for each of a number of experts, all of one shape and format, packed once by {@link Context#packExperts} for {@link
 * Ops#expertLinear} and {@link Ops#groupedLinear}. Its memory is freed when it or its context closes.
 */
public sealed interface ExpertWeights extends AutoCloseable permits PackedExperts {
    /** Returns the bytes that the matrices take when they are packed, a multiple of 64. */
    static long bytes(WeightFormat format, int experts, long outputs, long inputs) {
        return Weights.bytes(format, PackedExperts.rows(experts, outputs), inputs);
    }

    /** Returns the number of matrices. */
    int experts();

    /** Returns one expert's matrix, in the same memory. */
    Weights expert(int number);

    /** Frees the memory. Closing again does nothing. */
    @Override
    void close();
}
