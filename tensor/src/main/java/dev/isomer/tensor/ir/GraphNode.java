package dev.isomer.tensor.ir;

import dev.isomer.tensor.memory.TensorType;
import java.util.List;

/**
 * One use of an op.
 *
 * @param name its scopes and its op, such as {@code layer0/attention_1}. Views and constants have only their op's
 */
public record GraphNode(String name, TensorOp op, List<GraphValue> inputs, List<GraphValue> results) {
    public List<TensorType> inputTypes() {
        return inputs.stream().map(GraphValue::signature).toList();
    }

    public List<TensorType> resultTypes() {
        return results.stream().map(GraphValue::signature).toList();
    }

    /** Returns whether it changes a state. No node that reads a state may then move across it. */
    public boolean writesState() {
        return !op.writes().isEmpty();
    }
}
