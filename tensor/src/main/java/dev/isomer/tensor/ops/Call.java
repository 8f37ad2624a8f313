package dev.isomer.tensor.ops;

import dev.isomer.tensor.engine.View;
import java.util.Map;

/**
 * One launch of an op's kernel.
 *
 * @param operands the inputs and outputs, by the names that the algorithm gives them
 * @param result what the op returns, of which the output operand is a view
 * @param check refuses what only the operands' elements can show to be wrong; runs before each launch
 */
public record Call(Recipe recipe, Map<String, View> operands, Map<String, Number> params, View result, Runnable check) {

    Call(Recipe recipe, Map<String, View> operands, Map<String, Number> params, View result) {
        this(recipe, operands, params, result, () -> {});
    }
}
