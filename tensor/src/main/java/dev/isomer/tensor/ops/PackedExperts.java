package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.kernel.Stacking;

/**
 * The implementation of {@link ExpertWeights}.
 *
 * @param stack the experts' rows in turn. Each expert's start at a multiple of {@link Weights#ROW_GROUP}
 */
public record PackedExperts(PackedWeights stack, int experts, long outputs) implements ExpertWeights {
    /** Returns the rows of the stack that holds these matrices. */
    public static long rows(long experts, long outputs) {
        if (experts < 1
                || outputs < 0
                || outputs > Integer.MAX_VALUE
                || Math.max(1, Stacking.pitch(outputs)) > Integer.MAX_VALUE / experts) {
            throw invalid(experts + " experts of " + outputs
                    + " outputs cannot be packed: there must be at least one, and fewer than 2^31 rows in all");
        }
        return experts * Stacking.pitch(outputs);
    }

    @Override
    public PackedWeights expert(int number) {
        if (number < 0 || number >= experts) {
            throw invalid(this + " has no expert " + number);
        }
        return stack.part(number * Stacking.pitch(outputs), outputs);
    }

    @Override
    public void close() {
        stack.close();
    }

    @Override
    public String toString() {
        return stack.format() + "[" + experts + ", " + outputs + ", " + stack.inputs() + "]";
    }
}
