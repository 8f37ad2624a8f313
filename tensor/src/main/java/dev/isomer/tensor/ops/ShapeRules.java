package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** What the shape rules of several ops ask of their inputs. */
final class ShapeRules {
    private ShapeRules() {}

    /** Refuses anything but floats of up to 32 bits. */
    static void requireFloats(String op, TensorType... operands) {
        requireNarrow(op, operands);
        for (TensorType operand : operands) {
            requireFloatOperand(op, operand);
        }
    }

    /** Refuses anything but floats, of any width. */
    static void requireFloatOperand(String op, TensorType operand) {
        if (!operand.isFloat()) {
            throw invalid(op + " takes float tensors, not " + operand);
        }
    }

    static void requireIntegerOperand(String op, TensorType operand) {
        if (operand.isFloat()) {
            throw invalid(op + " takes integer tensors, not " + operand);
        }
    }

    /** Refuses operands whose values, once loaded, have different types. */
    static void requireAlike(String op, List<TensorType> operands) {
        TensorType first = operands.getFirst();
        for (TensorType other : operands) {
            if (first.isFloat() != other.isFloat()) {
                throw invalid(op + " takes two float or two integer tensors, not " + first + " and " + other);
            } else if (first.element().scalarType() != other.element().scalarType()) {
                throw invalid(op + " mixes " + first + " and " + other + ": convert one to the width of the other");
            }
        }
    }

    /** Refuses two tensors whose elements are not loaded as values of one type. */
    static void requireAlike(String op, TensorType a, TensorType b) {
        if (a.element().scalarType() != b.element().scalarType()) {
            throw invalid(op + " mixes " + a + " and " + b + ": convert one to the type of the other");
        }
    }

    /** Returns a user's axes of a tensor in rising order, with no negative number. None stands for all. */
    static List<Integer> axes(String op, Tensor x, int[] numbers) {
        TensorType type = TensorType.of(x.type(), Shapes.of(x.dims()));
        List<Integer> axes = (numbers.length == 0 ? IntStream.range(0, x.rank()) : Arrays.stream(numbers))
                .map(type::dimension)
                .sorted()
                .distinct()
                .boxed()
                .toList();
        if (axes.size() < numbers.length) {
            throw invalid(op + ": " + Arrays.toString(numbers) + " names a dimension of " + type + " twice");
        }
        return axes;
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
