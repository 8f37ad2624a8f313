package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeOrder;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A file's graph with its constants folded and its weights packed. It no longer refers to the file, and depends on no shape. */
public final class ImportedGraph {
    /** A node that is left to run, and for each input its value if the file decides it. */
    private record NodeWithConstants(NodeProto node, List<@Nullable OnnxValue> constants) {}

    private final long opset;
    private final Context context;
    private final ConstantStore store;
    private final List<NodeWithConstants> steps = new ArrayList<>();
    private final Map<String, OnnxValue> constants = new HashMap<>();
    private final Map<Object, OnnxValue> kept = new HashMap<>();

    /** The tensors whose elements decide a shape. */
    private final Set<String> shaping = new HashSet<>();

    /** Imports the nodes of a file that is {@linkplain Operators#requireSupported supported}. */
    public ImportedGraph(ModelProto file, Context context, ConstantStore store) {
        this.opset = file.opset();
        this.context = context;
        this.store = store;
        file.initializers().forEach(tensor -> constants.put(tensor.name(), OnnxValue.of(tensor)));
        constants.remove("");
        List<NodeProto> left = new ArrayList<>();
        for (NodeProto node : NodeOrder.needed(file)) {
            if (node.inputs().stream().allMatch(name -> name.isEmpty() || constants.containsKey(name))) {
                new Evaluation(node, opset, inputs(node), context).run(null, constants);
            } else {
                left.add(node);
            }
        }
        List<String> outputs = file.outputs().stream().map(ValueInfo::name).toList();
        addSteps(left, outputs);
        constants.keySet().retainAll(new HashSet<>(outputs));
        constants.replaceAll((_, value) -> keep(value));
        kept.clear();
        for (NodeProto node : left.reversed()) {
            Operator operator = Operators.of(node);
            IntStream.range(0, node.inputs().size())
                    .filter(i -> operator.is(i, Trait.DECIDES_SHAPE) || (shapes(node) && !operator.is(i, Trait.UNREAD)))
                    .forEach(i -> shaping.add(node.inputs().get(i)));
            shaping.remove("");
        }
    }

    /** Adds the nodes, with each batch norm folded into the convolution that only it reads. */
    private void addSteps(List<NodeProto> nodes, List<String> outputs) {
        Map<String, List<NodeProto>> readers = new HashMap<>();
        nodes.forEach(node -> node.inputs()
                .forEach(name ->
                        readers.computeIfAbsent(name, _ -> new ArrayList<>()).add(node)));
        outputs.forEach(readers::remove);
        readers.remove("");
        Set<List<String>> absorbed = new HashSet<>();
        for (NodeProto node : nodes) {
            List<NodeProto> next = readers.getOrDefault(node.outputs().getFirst(), List.of());
            if (next.size() == 1 && absorbs(node, next.getFirst())) {
                NodeProto norm = next.getFirst();
                absorbed.add(norm.outputs());
                List<@Nullable OnnxValue> folded = new ArrayList<>(Evaluation.blaming(
                        norm, () -> Normalizing.folded(atLoad(node, inputs(node)), atLoad(norm, inputs(norm)))));
                folded.addFirst(null);
                addStep(node.between(List.of(node.inputs().getFirst(), "", ""), norm.outputs()), folded);
            } else if (!absorbed.contains(node.outputs())) {
                addStep(node, inputs(node));
            }
        }
    }

    private List<@Nullable OnnxValue> inputs(NodeProto node) {
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        node.inputs().forEach(name -> inputs.add(constants.get(name)));
        return inputs;
    }

    private OnnxNode atLoad(NodeProto node, List<@Nullable OnnxValue> inputs) {
        return new OnnxNode(node, opset, inputs, context);
    }

    private boolean absorbs(NodeProto conv, NodeProto norm) {
        boolean pair = conv.op().equals("Conv") && norm.op().equals("BatchNormalization");
        return pair
                && norm.inputs().size() == 5
                && List.of(2, 3).contains(conv.inputs().size())
                && Stream.of(conv, norm)
                        .flatMap(node -> inputs(node).stream().skip(1))
                        .allMatch(value -> value != null && value.type() == DataType.FLOAT32);
    }

    private OnnxValue keep(OnnxValue value) {
        return kept.computeIfAbsent(value, _ -> new OnnxValue(value.type(), store.keep(value.tensor()), true));
    }

    private void addStep(NodeProto node, List<@Nullable OnnxValue> given) {
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        for (OnnxValue value : given) {
            inputs.add(value == null ? null : inputs.size() == 1 ? weights(node, given, value) : keep(value));
        }
        steps.add(new NodeWithConstants(node.detached(), inputs));
    }

    /** Nodes that are alike share one packed copy. */
    private OnnxValue weights(NodeProto node, List<@Nullable OnnxValue> given, OnnxValue value) {
        List<Object> key = List.of(value, node.op(), node.attributes());
        if (!kept.containsKey(key)) {
            Object packed =
                    Evaluation.blaming(node, () -> Operators.of(node).packer.apply(atLoad(node, given), store));
            Tensor shape = Tensor.zeros(value.tensor().type())
                    .broadcastTo(value.tensor().shape());
            kept.put(
                    key,
                    packed == null ? keep(value) : new OnnxValue(value.type(), shape, true, List.of(), null, packed));
        }
        return Objects.requireNonNull(kept.get(key));
    }

    private boolean shapes(NodeProto node) {
        return node.outputs().stream().anyMatch(shaping::contains);
    }

    /** Returns whether the elements of an input decide a shape, so that a graph must take it as a parameter. */
    public boolean isParameter(ValueInfo input) {
        return shaping.contains(input.name());
    }

    public boolean uses(String op) {
        return steps.stream().anyMatch(step -> step.node().op().equals(op));
    }

    /** Applies the nodes to a scope's inputs, and makes the outputs. */
    public void trace(Graph.Scope scope, Map<ValueInfo, Tensor> inputs, List<ValueInfo> outputs) {
        Map<String, OnnxValue> values = new HashMap<>(constants);
        inputs.forEach((input, tensor) -> {
            Ops ops = isParameter(input) ? context : scope;
            Tensor held = input.type() == DataType.BOOL ? ops.notEqual(tensor, Tensor.zeros(ElementType.I32)) : tensor;
            values.put(input.name(), new OnnxValue(input.type(), held, isParameter(input)));
        });
        for (NodeWithConstants step : steps) {
            List<@Nullable OnnxValue> given = new ArrayList<>();
            for (OnnxValue constant : step.constants()) {
                given.add(
                        constant != null
                                ? constant
                                : values.get(step.node().inputs().get(given.size())));
            }
            new Evaluation(step.node(), opset, given, context).run(shapes(step.node()) ? null : scope, values);
        }
        for (ValueInfo output : outputs) {
            OnnxValue value = Objects.requireNonNull(values.get(output.name())).traced(scope);
            if (value.type() != output.type()) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "the output " + output + " comes out as " + value.type());
            }
            ElementType type = StorageTypes.of(output.type());
            scope.output(
                    output.name(),
                    value.tensor().type() == type ? value.tensor() : scope.convert(value.tensor(), type));
        }
    }
}
