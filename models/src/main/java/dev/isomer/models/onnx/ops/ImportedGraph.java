package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeOrder;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A file's graph with its constants folded and its weights packed. It no longer refers to the file, and depends on no shape. */
public final class ImportedGraph {
    final Map<String, Long> opsets;
    private final Context context;

    /** In the end, only the outputs that the file decides. */
    final Map<String, OnnxValue> constants = new HashMap<>();

    private final Map<Object, OnnxValue> kept = new HashMap<>();
    private final Map<Object, Map<String, OnnxValue>> packed = new HashMap<>();

    /** The nodes that are left to run, with those of their inputs that the file decides. */
    final List<OnnxNode> steps = new ArrayList<>();

    /** The tensors whose elements decide a shape. */
    private final Set<String> shaping = new HashSet<>();

    public ImportedGraph(ModelProto file, Context context, ConstantStore store) {
        this.opsets = file.opsets();
        this.context = context;
        file.initializers().forEach(tensor -> constants.put(tensor.name(), OnnxValue.of(tensor)));
        constants.remove("");
        List<NodeProto> left = new ArrayList<>();
        for (NodeProto node : NodeOrder.needed(file)) {
            if (Operators.of(node).packedAttributes.isEmpty()
                    && node.inputs().stream().allMatch(this::isConstant)) {
                withConstants(node).run(null, constants);
            } else {
                left.add(node);
            }
        }
        Map<String, NodeProto> readers = NodeOrder.soleReaders(file, left);
        Set<List<String>> absorbed = new HashSet<>();
        for (NodeProto node : left) {
            NodeProto next = readers.get(node.outputs().getFirst());
            Normalizing norm = next == null ? null : new Normalizing(withConstants(next));
            if (norm != null && norm.foldsInto(withConstants(node))) {
                absorbed.add(norm.proto.outputs());
                NodeProto both = node.between(List.of(node.inputs().getFirst(), "", ""), norm.proto.outputs());
                List<@Nullable OnnxValue> folded = norm.proto.blaming(() -> norm.folded(withConstants(node)));
                addStep(new Evaluation(both, opset(both), Map.of(), folded, context), store);
            } else if (!absorbed.contains(node.outputs())) {
                addStep(withConstants(node), store);
            }
        }
        Set<String> outputs = file.outputs().stream().map(ValueInfo::name).collect(Collectors.toSet());
        constants.keySet().retainAll(outputs);
        constants.replaceAll((_, value) -> keep(value, store));
        kept.clear();
        packed.clear();
        steps.reversed().forEach(step -> markShaping(step.proto));
    }

    /** Takes the parts of one that was imported before. */
    ImportedGraph(Map<String, Long> opsets, Context context, Map<String, OnnxValue> constants, List<OnnxNode> steps) {
        this.opsets = opsets;
        this.context = context;
        this.constants.putAll(constants);
        this.steps.addAll(steps);
        steps.reversed().forEach(step -> markShaping(step.proto));
    }

    private Evaluation withConstants(NodeProto node) {
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        node.inputs().forEach(name -> inputs.add(constants.get(name)));
        return new Evaluation(node, opset(node), Map.of(), inputs, context);
    }

    private OnnxValue keep(OnnxValue value, ConstantStore store) {
        return kept.computeIfAbsent(value, _ -> new OnnxValue(value.type(), store.keep(value.tensor()), Basis.KNOWN));
    }

    private long opset(NodeProto node) {
        return opsets.getOrDefault(node.domain(), 0L);
    }

    private boolean isConstant(String name) {
        return name.isEmpty() || constants.containsKey(name);
    }

    private void addStep(OnnxNode node, ConstantStore store) {
        Operator<?> operator = Operators.of(node.proto);
        Map<String, OnnxValue> parts = parts(node, operator, store);
        List<@Nullable OnnxValue> inputs = new ArrayList<>();
        for (OnnxValue x : node.values) {
            if (x != null && !parts.isEmpty() && operator.packedInputs.contains(inputs.size())) {
                inputs.add(OnnxValue.shapeOnly(x.type(), null, x.tensor().shape()));
            } else {
                inputs.add(x == null ? null : inputs.size() == 1 ? weights(node, x, store) : keep(x, store));
            }
        }
        Map<String, Object> attributes = new HashMap<>(node.proto.attributes());
        if (!parts.isEmpty()) {
            operator.packedAttributes.forEach(attributes::remove);
        }
        steps.add(new Evaluation(node.proto.with(attributes).detached(), node.opset, parts, inputs, context));
    }

    private Map<String, OnnxValue> parts(OnnxNode node, Operator<?> operator, ConstantStore store) {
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
    private OnnxValue weights(OnnxNode node, OnnxValue x, ConstantStore store) {
        List<Object> key = List.of(x, node.proto.op(), node.proto.attributes());
        if (!kept.containsKey(key)) {
            Weights weights = node.proto.blaming(() -> Operators.of(node.proto).pack(node, store));
            kept.put(
                    key,
                    weights == null
                            ? keep(x, store)
                            : OnnxValue.shapeOnly(x.type(), weights, x.tensor().shape()));
        }
        return Objects.requireNonNull(kept.get(key));
    }

    private boolean shapes(NodeProto node) {
        return node.outputs().stream().anyMatch(name -> !name.isEmpty() && shaping.contains(name));
    }

    private void markShaping(NodeProto node) {
        Operator<?> operator = Operators.of(node);
        for (int i = 0; i < node.inputs().size(); i++) {
            if (operator.is(i, Trait.DECIDES_SHAPE) || (shapes(node) && !operator.is(i, Trait.UNREAD))) {
                shaping.add(node.inputs().get(i));
            }
        }
    }

    /** Returns whether the elements of an input decide a shape, so that a graph must take it as a parameter. */
    public boolean isParameter(ValueInfo input) {
        return shaping.contains(input.name());
    }

    public boolean uses(String op) {
        return steps.stream().anyMatch(step -> step.proto.op().equals(op));
    }

    /** Applies the nodes to a scope's inputs, and makes the outputs. */
    public void trace(Graph.Scope scope, Ports ports) {
        Map<String, OnnxValue> named = new HashMap<>(constants);
        for (ValueInfo input : ports.inputs()) {
            Ops ops = isParameter(input) ? context : scope;
            Tensor x = scope.input(ports.nameOf(input));
            x = input.type() == DataType.BOOL ? ops.notEqual(x, Tensor.zeros(ElementType.I32)) : x;
            named.put(input.name(), new OnnxValue(input.type(), x, ops.equals(scope) ? Basis.ELEMENTS : Basis.KNOWN));
        }
        for (OnnxNode step : steps) {
            List<@Nullable OnnxValue> given = new ArrayList<>();
            List<String> names = step.proto.inputs();
            step.values.forEach(x -> given.add(x != null ? x : named.get(names.get(given.size()))));
            new Evaluation(step.proto, step.opset, step.parts, given, context)
                    .run(shapes(step.proto) ? null : scope, named);
        }
        for (ValueInfo output : ports.outputs()) {
            OnnxValue value = Objects.requireNonNull(named.get(output.name()));
            OnnxNode.require(value.type() == output.type(), "the output " + output + " comes out as " + value.type());
            Tensor y = value.traced(scope).tensor();
            ElementType type = StorageTypes.of(output.type());
            scope.output(output.name(), y.type() == type ? y : scope.convert(y, type));
        }
    }
}
