package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Applies the steps of a part to a graph's scope.
 *
 * @param constants the outputs of graphs that the file decides
 * @param named the values so far
 * @param eachTrip is called on the program's caller before each trip of a loop, and may throw to end it
 */
record Tracing(
        TracedPart part,
        Map<String, OnnxValue> constants,
        Map<String, OnnxValue> named,
        Context context,
        Runnable eachTrip) {
    OnnxValue get(String name) {
        OnnxValue value = named.getOrDefault(name, constants.get(name));
        OnnxNode.require(value != null, "nothing gives the tensor \"" + name + "\"");
        return Objects.requireNonNull(value);
    }

    void apply(List<OnnxNode> steps, Graph.Scope scope) {
        for (OnnxNode step : steps) {
            List<@Nullable OnnxValue> given = new ArrayList<>();
            List<String> names = step.proto.inputs();
            step.values.forEach(x -> given.add(x != null ? x : named.get(names.get(given.size()))));
            Evaluation node = new Evaluation(step.proto, step.opset, step.parts, given, context);
            switch (step.proto.op()) {
                case "If" -> bind(step.proto.outputs(), step.proto.blaming(() -> branch(node, scope)));
                case "Loop" -> bind(step.proto.outputs(), step.proto.blaming(() -> loop(node, scope)));
                default ->
                    node.run(step.proto.outputs().stream().anyMatch(part.shaping::contains) ? null : scope, named);
            }
        }
    }

    private void bind(List<String> names, List<OnnxValue> values) {
        IntStream.range(0, names.size()).forEach(i -> named.put(names.get(i), values.get(i)));
        named.remove("");
    }

    private List<OnnxValue> results(Subgraph graph, Graph.Scope scope) {
        apply(graph.steps, scope);
        return graph.outputs.stream().map(this::get).toList();
    }

    private static List<Tensor> tensors(List<OnnxValue> values, Graph.Scope scope) {
        return values.stream().map(value -> value.traced(scope).tensor()).toList();
    }

    private static List<DataType> types(List<OnnxValue> values) {
        return values.stream().map(OnnxValue::type).toList();
    }

    private static List<OnnxValue> values(List<DataType> types, List<Tensor> tensors) {
        return IntStream.range(0, types.size())
                .mapToObj(i -> new OnnxValue(types.get(i), tensors.get(i), Basis.ELEMENTS))
                .toList();
    }

    private static Tensor scalar(OnnxValue value, DataType type, Graph.Scope scope) {
        OnnxNode.require(value.type() == type, "it has " + value.type() + " in place of " + type);
        return value.traced(scope).tensor().reshape();
    }

    /** A condition that follows from constants and shapes leaves only its branch in the graph. */
    private List<OnnxValue> branch(OnnxNode node, Graph.Scope scope) {
        OnnxValue condition = node.value(0);
        if (condition.known() || condition.isSizes()) {
            return results(Subgraph.of(node.proto, Flow.branch(Flow.isTrue(condition))), scope);
        }
        Set<List<DataType>> types = new HashSet<>();
        BiFunction<Boolean, Graph.Scope, List<Tensor>> branch = (taken, inner) -> {
            List<OnnxValue> results = results(Subgraph.of(node.proto, Flow.branch(taken)), inner);
            types.add(types(results));
            return tensors(results, inner);
        };
        List<Tensor> chosen = scope.conditional(
                scalar(condition, DataType.BOOL, scope),
                then -> branch.apply(true, then),
                otherwise -> branch.apply(false, otherwise));
        OnnxNode.require(types.size() == 1, "its branches give different types");
        return values(types.iterator().next(), chosen);
    }

    /** The condition is carried before the other values. */
    private List<OnnxValue> loop(OnnxNode node, Graph.Scope scope) {
        Subgraph body = Subgraph.of(node.proto, "body");
        List<OnnxValue> initial = new ArrayList<>();
        Tensor first = node.has(1) ? scalar(node.value(1), DataType.BOOL, scope) : Tensor.copyOf(new int[] {1});
        initial.add(new OnnxValue(DataType.BOOL, first, Basis.ELEMENTS));
        IntStream.range(2, node.values.size()).forEach(i -> initial.add(node.value(i)));
        List<DataType> types = types(initial);
        Tensor trips =
                node.has(0) ? scalar(node.value(0), DataType.INT64, scope) : Tensor.wrap(new long[] {Long.MAX_VALUE});
        Graph.JavaOp check = (_, inputs, result) -> {
            eachTrip.run();
            result.copyFrom(inputs.getFirst());
        };
        List<Tensor> last = scope.loop(
                trips,
                tensors(initial, scope),
                (inner, _, carried) -> inner.apply("goOn", check, carried.subList(0, 1), ElementType.I32),
                (inner, index, carried) -> {
                    List<OnnxValue> arguments = new ArrayList<>(values(types, carried));
                    arguments.addFirst(
                            new OnnxValue(DataType.INT64, inner.convert(index, ElementType.I64), Basis.ELEMENTS));
                    bind(body.inputs, arguments);
                    List<OnnxValue> results = results(body, inner);
                    OnnxNode.require(types(results).equals(types), "its body changes a type");
                    List<Tensor> next = new ArrayList<>(tensors(results, inner));
                    next.set(0, next.getFirst().reshape());
                    return next;
                });
        return values(types, last).subList(1, last.size());
    }
}
