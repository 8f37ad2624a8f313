package dev.isomer.formats.onnx;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A branch or a loop's body. In a {@link ModelProto} it has no initializers, which have become the model's.
 *
 * @param declared those of its outputs whose types the file gives, by position
 */
public record GraphProto(
        List<NodeProto> nodes,
        List<TensorProto> initializers,
        List<String> inputs,
        List<String> outputs,
        Map<Integer, ValueInfo> declared) {
    /** The most subgraphs and calls of functions that may lie inside one another. */
    public static final int MOST_NESTED = 32;

    /** Returns the values of the graphs around it that it reads. */
    public Set<String> captures() {
        Set<String> read = new LinkedHashSet<>();
        nodes.forEach(node -> read.addAll(node.inputs()));
        read.addAll(outputs);
        nodes.forEach(node -> node.outputs().forEach(read::remove));
        inputs.forEach(read::remove);
        read.remove("");
        return read;
    }
}
