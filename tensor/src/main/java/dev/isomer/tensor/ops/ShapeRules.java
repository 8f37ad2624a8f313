package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.memory.TensorType;

/** What the shape rules of several ops ask of their inputs. */
final class ShapeRules {
    private ShapeRules() {}

    /** Refuses anything but floats of up to 32 bits. */
    static void requireFloats(String op, TensorType... operands) {
        requireNarrow(op, operands);
        for (TensorType operand : operands) {
            if (!operand.isFloat()) {
                throw invalid(op + " takes float tensors, not " + operand);
            }
        }
    }

    static void requireNarrow(String op, TensorType... operands) {
        for (TensorType operand : operands) {
            if (operand.element().scalarType().isWide()) {
                throw invalid(op + " takes elements of up to 32 bits, not " + operand
                        + ": convert it first, or write the op as an Algorithm");
            }
        }
    }
}
