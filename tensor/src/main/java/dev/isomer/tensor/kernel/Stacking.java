package dev.isomer.tensor.kernel;

import dev.isomer.tensor.Weights;

/**
 * Says that a product's weights are a stack of matrices, and that its operand {@code experts} names one for each row.
 *
 * @param outputs the rows of each matrix
 * @param gathers whether the operand {@code tokens} names the row of the input that each row multiplies
 */
public record Stacking(int experts, long outputs, boolean gathers) {
    /** Returns the rows from the start of one matrix to that of the next. */
    public static long pitch(long outputs) {
        return Math.ceilDiv(outputs, Weights.ROW_GROUP) * Weights.ROW_GROUP;
    }
}
