package dev.isomer.tensor.ops;

import dev.isomer.tensor.engine.View;
import java.util.Map;

/**
 * One launch of an op's kernel.
 *
 * @param operands the inputs and outputs, by the names that the algorithm gives them
 * @param result what the op returns, of which the output operand is a view
 */
public record Call(Recipe recipe, Map<String, View> operands, Map<String, Number> params, View result) {}
