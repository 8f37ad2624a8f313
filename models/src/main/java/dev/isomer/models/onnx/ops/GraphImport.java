package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.GraphProto;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeOrder;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Folds the constants of a file's graphs, and packs their weights, once for all the graphs that read them. */
final class GraphImport {
    private final ModelProto file;
    private final Context context;
    private final ConstantStore store;
    private final Map<String, OnnxValue> constants = new HashMap<>();
    private final Map<Object, OnnxValue> kept = new HashMap<>();
    private final Map<Object, Map<String, OnnxValue>> packed = new HashMap<>();

    /** The outputs of any graph that the file decides. */
    final Map<String, OnnxValue> constantOutputs = new HashMap<>();

    GraphImport(ModelProto file, Context context, ConstantStore store) {
        this.file = file;
        this.context = context;
        this.store = store;
        file.initializers().forEach(tensor -> constants.put(tensor.name(), OnnxValue.of(tensor)));
        constants.remove("");
    }

    /** Returns the steps of the main graph. */
    List<OnnxNode> steps() {
        return steps(
                NodeOrder.needed(file),
                file.outputs().stream().map(ValueInfo::name).toList(),
                true);
    }

    /** @param certain whether the nodes run in every run */
    private List<OnnxNode> steps(List<NodeProto> nodes, List<String> outputs, boolean certain) {
        List<NodeProto> left = new ArrayList<>();
        fold(nodes, certain, left);
        SpectralPhases.mend(left, constants);
        Map<String, NodeProto> readers = NodeOrder.soleReaders(outputs, left);
        Set<List<String>> absorbed = new HashSet<>();
        List<OnnxNode> steps = new ArrayList<>();
        for (NodeProto node : left) {
            NodeProto next = readers.get(node.outputs().getFirst());
            Normalizing norm = next == null ? null : new Normalizing(withConstants(next));
            if (norm != null && norm.foldsInto(withConstants(node))) {
                absorbed.add(norm.proto.outputs());
                NodeProto both = node.between(List.of(node.inputs().getFirst(), "", ""), norm.proto.outputs());
                List<@Nullable OnnxValue> folded = norm.proto.blaming(() -> norm.folded(withConstants(node)));
                steps.add(step(new Evaluation(both, opset(both), Map.of(), folded, context)));
            } else if (!absorbed.contains(node.outputs())) {
                steps.add(step(withConstants(withSubgraphs(node))));
            }
        }
        for (String name : outputs) {
            Stream.ofNullable(constants.get(name)).forEach(value -> constantOutputs.put(name, keep(value)));
        }
        return steps;
    }

    /** Evaluates the nodes that read only constants, and adds the others to {@code left}. */
    private void fold(List<NodeProto> nodes, boolean certain, List<NodeProto> left) {
        for (NodeProto node : nodes) {
            GraphProto branch = node.blaming(() -> chosenBranch(node));
            if (branch != null) {
                List<NodeProto> inlined = new ArrayList<>(ordered(branch));
                for (int i = 0; i < node.outputs().size(); i++) {
                    List<String> result = List.of(branch.outputs().get(i));
                    inlined.add(new NodeProto("Identity", "", result, List.of(node.output(i)), Map.of()));
                }
                fold(inlined, certain, left);
            } else if (!Operators.of(node).folds()
                    || !node.inputs().stream().allMatch(this::isConstant)
                    || !evaluate(node, certain)) {
                left.add(node);
            }
        }
    }

    /** A node that is refused in a branch is left to the run that takes the branch, if any does. */
    private boolean evaluate(NodeProto node, boolean certain) {
        try {
            withConstants(node).run(null, constants);
            return true;
        } catch (IsomerException refusal) {
            if (certain || refusal.reason() == Reason.CANCELLED) {
                throw refusal;
            }
            return false;
        }
    }

    /** Returns the branch of an {@code If} whose condition is a constant. */
    private @Nullable GraphProto chosenBranch(NodeProto node) {
        OnnxValue condition = node.op().equals("If") && !node.inputs().isEmpty()
                ? constants.get(node.inputs().getFirst())
                : null;
        GraphProto branch = condition == null ? null : node.graphs().get(Flow.branch(Flow.isTrue(condition)));
        boolean fits = branch != null
                && branch.inputs().isEmpty()
                && branch.outputs().size() == node.outputs().size();
        return fits ? branch : null;
    }

    private List<NodeProto> ordered(GraphProto graph) {
        return NodeOrder.needed(file.source(), graph, graph.captures());
    }

    /** Returns the node with its subgraphs imported, and with only its own inputs. */
    private NodeProto withSubgraphs(NodeProto node) {
        Map<String, Object> attributes = new HashMap<>(node.attributes());
        node.graphs().forEach((name, graph) -> {
            List<OnnxNode> steps = steps(ordered(graph), graph.outputs(), false);
            attributes.put(name, new Subgraph(graph.inputs(), graph.outputs(), steps, graph.declared()));
        });
        int own = node.inputs().size() - node.captures().size();
        return node.between(node.inputs().subList(0, own), node.outputs()).with(attributes);
    }

    private Evaluation withConstants(NodeProto node) {
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        node.inputs().forEach(name -> inputs.add(constants.get(name)));
        return new Evaluation(node, opset(node), Map.of(), inputs, context);
    }

    private OnnxValue keep(OnnxValue value) {
        return kept.computeIfAbsent(value, _ -> new OnnxValue(value.type(), store.keep(value.tensor()), Basis.KNOWN));
    }

    private long opset(NodeProto node) {
        return file.opsets().getOrDefault(node.domain(), 0L);
    }

    private boolean isConstant(String name) {
        return name.isEmpty() || constants.containsKey(name);
    }

    private OnnxNode step(OnnxNode node) {
        Operator<?> operator = Operators.of(node.proto);
        Map<String, OnnxValue> parts = parts(node, operator);
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        for (OnnxValue x : node.values) {
            if (x != null && !parts.isEmpty() && operator.packedInputs.contains(inputs.size())) {
                inputs.add(OnnxValue.shapeOnly(x.type(), null, x.tensor().shape()));
            } else {
                inputs.add(x == null ? null : inputs.size() == 1 ? weights(node, x) : keep(x));
            }
        }
        Map<String, Object> attributes = new HashMap<>(node.proto.attributes());
        if (!parts.isEmpty()) {
            operator.packedAttributes.forEach(attributes::remove);
        }
        return new Evaluation(node.proto.with(attributes).detached(), node.opset, parts, inputs, context);
    }

    private Map<String, OnnxValue> parts(OnnxNode node, Operator<?> operator) {
        List<@Nullable OnnxValue> seen = new ArrayList<>();
        for (String name : node.proto.inputs()) {
            boolean taken = operator.packedInputs.contains(seen.size());
            if (taken && !isConstant(name)) {
                return Map.of();
            }
            seen.add(taken ? node.values.get(seen.size()) : null);
        }
        OnnxNode given = new Evaluation(node.proto, node.opset, Map.of(), seen, context);
        return packed.computeIfAbsent(
                List.of(seen, node.proto.op(), node.proto.attributes()),
                _ -> node.proto.blaming(() -> operator.packParts(given, store)));
    }

    /** Nodes that are alike share one packed copy. */
    private OnnxValue weights(OnnxNode node, OnnxValue x) {
        List<Object> key = List.of(x, node.proto.op(), node.proto.attributes());
        if (!kept.containsKey(key)) {
            Weights weights = node.proto.blaming(() -> Operators.of(node.proto).pack(node, store));
            kept.put(
                    key,
                    weights == null
                            ? keep(x)
                            : OnnxValue.shapeOnly(x.type(), weights, x.tensor().shape()));
        }
        return Objects.requireNonNull(kept.get(key));
    }
}
