package dev.isomer.models.onnx;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.models.onnx.ops.Convolving;
import dev.isomer.models.onnx.ops.Operation;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.models.onnx.ops.Value;
import dev.isomer.tensor.engine.Immediate;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is done once, at load. Afterwards nothing refers to the file. None of it depends on the target or on a shape. */
final class Import {
    /**
     * A node that is left to run.
     *
     * @param constants for each input, its value if the file decides it
     */
    record Step(NodeProto node, List<@Nullable Value> constants) {}

    private final ModelProto file;
    private final Immediate now;
    private final Store store;
    private final Map<String, Value> constants = new HashMap<>();
    private final Map<Object, Value> kept = new HashMap<>();

    Import(ModelProto file, Session session, Store store) {
        this.file = file;
        this.now = new Immediate(session);
        this.store = store;
        file.initializers().forEach(tensor -> constants.put(tensor.name(), Value.stored(TensorFile.of(tensor))));
        constants.remove("");
    }

    /** Folds the constants and the batch norms, and packs the weights. */
    List<Step> steps(List<NodeProto> nodes) {
        List<NodeProto> left = new ArrayList<>();
        for (NodeProto node : nodes) {
            if (node.inputs().stream().allMatch(name -> name.isEmpty() || constants.containsKey(name))) {
                Evaluation.name(node, Operators.of(node).apply(operation(node, inputs(node))), constants);
            } else {
                left.add(node);
            }
        }
        Map<String, List<NodeProto>> readers = new HashMap<>();
        left.forEach(node -> node.inputs()
                .forEach(name ->
                        readers.computeIfAbsent(name, _ -> new ArrayList<>()).add(node)));
        file.outputs().forEach(output -> readers.remove(output.name()));
        readers.remove("");
        Set<List<String>> absorbed = new HashSet<>();
        List<Step> steps = new ArrayList<>();
        for (NodeProto node : left) {
            List<NodeProto> next = readers.getOrDefault(node.outputs().getFirst(), List.of());
            if (next.size() == 1 && absorbs(node, next.getFirst())) {
                NodeProto norm = next.getFirst();
                absorbed.add(norm.outputs());
                List<@Nullable Value> inputs = new ArrayList<>(
                        Convolving.folded(operation(node, inputs(node)), operation(norm, inputs(norm))));
                inputs.addFirst(null);
                steps.add(step(node.between(List.of(node.inputs().getFirst(), "", ""), norm.outputs()), inputs));
            } else if (!absorbed.contains(node.outputs())) {
                steps.add(step(node, inputs(node)));
            }
        }
        return steps;
    }

    /** Returns the outputs that the file alone decides. */
    Map<String, Value> constantOutputs() {
        Map<String, Value> outputs = new HashMap<>();
        file.outputs().stream()
                .map(ValueInfo::name)
                .filter(constants::containsKey)
                .forEach(name -> outputs.put(name, keep(Objects.requireNonNull(constants.get(name)))));
        return outputs;
    }

    private List<@Nullable Value> inputs(NodeProto node) {
        List<@Nullable Value> inputs = new ArrayList<>();
        node.inputs().forEach(name -> inputs.add(constants.get(name)));
        return inputs;
    }

    private Operation operation(NodeProto node, List<@Nullable Value> inputs) {
        return new Operation(node, file.opset(), inputs, now, Evaluation.UNTRACED);
    }

    private boolean absorbs(NodeProto conv, NodeProto norm) {
        return conv.op().equals("Conv")
                && norm.op().equals("BatchNormalization")
                && norm.inputs().size() == 5
                && conv.inputs().size() >= 2
                && conv.inputs().size() <= 3
                && Stream.concat(
                                conv.inputs().stream().skip(1),
                                norm.inputs().stream().skip(1))
                        .map(constants::get)
                        .allMatch(value -> value != null && value.type() == DataType.FLOAT32);
    }

    private Value keep(Value value) {
        return kept.computeIfAbsent(
                List.of(value.tensor(), value.type()), _ -> value.in(store.keep(value.tensor()), List.of()));
    }

    private TensorFile keep(TensorFile tensor) {
        return new TensorFile(tensor.name(), tensor.type(), store.keep(tensor.tensor()), tensor.clipped());
    }

    private Step step(NodeProto node, List<@Nullable Value> given) {
        List<@Nullable Value> inputs = new ArrayList<>();
        for (Value value : given) {
            inputs.add(
                    value == null
                            ? null
                            : inputs.size() == 1 ? weights(operation(node, given), node, value) : keep(value));
        }
        Map<String, Object> attributes = new HashMap<>(node.attributes());
        attributes.replaceAll((_, value) -> value instanceof TensorProto tensor ? keep(TensorFile.of(tensor)) : value);
        return new Step(new NodeProto(node.op(), node.name(), node.inputs(), node.outputs(), attributes), inputs);
    }

    /** Nodes that are alike share one packed copy. */
    private Value weights(Operation op, NodeProto node, Value value) {
        List<Object> key = List.of(value.tensor(), value.type(), node.op(), node.attributes());
        Value known = kept.get(key);
        if (known == null) {
            List<View> packed =
                    Operators.of(node).pack(op).stream().map(store::keep).toList();
            known = packed.isEmpty()
                    ? keep(value)
                    : value.in(
                            Views.dense(
                                    new TensorBuffer(MemorySegment.NULL),
                                    value.tensor().type(),
                                    value.tensor().shape()),
                            packed);
            kept.put(key, known);
        }
        return known;
    }
}
