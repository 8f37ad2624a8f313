package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Applies the steps of a part to a graph's scope.
 *
 * @param constants the outputs of graphs that the file decides
 * @param named the values so far
 * @param eachTrip is given the scan outputs on the program's caller after each trip of a loop, and may throw to end it
 */
record Tracing(
        TracedPart part,
        Map<String, OnnxValue> constants,
        Map<String, OnnxValue> named,
        Context context,
        Consumer<List<OnnxValue>> eachTrip) {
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
                case "Loop", "Scan" -> {
                    List<OnnxValue> last = step.proto.op().equals("Loop") ? loop(node, scope) : scan(node, scope);
                    bind(Flow.carried(step), last);
                    bind(step.proto.outputs().stream().limit(last.size() - 1).toList(), last.subList(1, last.size()));
                }
                default -> evaluate(step, node, scope);
            }
        }
    }

    private void evaluate(OnnxNode step, Evaluation node, Graph.Scope scope) {
        if (step.proto.outputs().stream().anyMatch(part.shaping::contains)) {
            node.run(null, named);
        } else {
            node.run(scope, named);
            named.computeIfPresent(step.proto.output(0), (_, y) -> part.early.sealed(step, y, scope));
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
        return values.stream()
                .map(value -> value.traced(scope).tensor())
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private static List<DataType> types(List<OnnxValue> values) {
        return values.stream().map(OnnxValue::type).toList();
    }

    private static List<OnnxValue> values(List<DataType> types, List<Tensor> tensors) {
        return IntStream.range(0, types.size())
                .mapToObj(i -> new OnnxValue(types.get(i), tensors.get(i), Basis.ELEMENTS))
                .collect(Collectors.toCollection(ArrayList::new));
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

    private List<OnnxValue> loop(OnnxNode node, Graph.Scope scope) {
        Subgraph body = Subgraph.of(node.proto, Flow.BODY);
        List<OnnxValue> initial = new ArrayList<>(List.of(node.has(1) ? node.value(1) : OnnxValue.of(true)));
        IntStream.range(2, node.values.size()).forEach(i -> initial.add(node.value(i)));
        Tensor trips =
                node.has(0) ? scalar(node.value(0), DataType.INT64, scope) : Tensor.wrap(new long[] {Long.MAX_VALUE});
        return repeat(scope, trips, initial, (inner, index, carried) -> {
            List<OnnxValue> arguments = values(types(initial), carried);
            arguments.addFirst(new OnnxValue(DataType.INT64, inner.convert(index, ElementType.I64), Basis.ELEMENTS));
            bind(body.inputs, arguments);
            return results(body, inner);
        });
    }

    private List<OnnxValue> scan(OnnxNode node, Graph.Scope scope) {
        Subgraph body = Subgraph.of(node.proto, Flow.BODY);
        int scanned = node.integer(Flow.SCANNED);
        int states = node.values.size() - scanned;
        int[] axes = Flow.each(node, Flow.AXES, scanned);
        Arrays.setAll(
                axes,
                i -> NodeAttributes.dimension(axes[i], node.input(states + i).rank()));
        int[] backwards = Flow.each(node, Flow.DIRECTIONS, scanned);
        List<OnnxValue> initial = new ArrayList<>(List.of(OnnxValue.of(true)));
        IntStream.range(0, states).forEach(i -> initial.add(node.value(i)));
        Tensor trips =
                OnnxNode.ints(scope, List.of(node.input(states).dim(axes[0]))).reshape();
        Tensor end = scope.subtract(trips, Tensor.copyOf(new int[] {1}));
        return repeat(scope, trips, initial, (inner, index, carried) -> {
            List<OnnxValue> arguments = values(types(initial), carried);
            OnnxValue going = arguments.removeFirst();
            for (int i = 0; i < scanned; i++) {
                OnnxValue x = node.value(states + i).traced(inner);
                Tensor slice =
                        inner.gather(x.tensor(), backwards[i] == 0 ? index : inner.subtract(end, index), axes[i]);
                arguments.add(new OnnxValue(x.type(), slice, Basis.ELEMENTS));
            }
            bind(body.inputs, arguments);
            return Stream.concat(Stream.of(going), results(body, inner).stream())
                    .toList();
        });
    }

    /**
     * Returns the last of the carried values, of which the first is the condition.
     *
     * @param trip gives the next of those, and then the scan outputs
     */
    private List<OnnxValue> repeat(
            Graph.Scope scope, Tensor trips, List<OnnxValue> initial, Graph.Trip<List<OnnxValue>> trip) {
        List<DataType> types = types(initial);
        List<Tensor> first = tensors(initial, scope);
        first.set(0, scalar(initial.getFirst(), DataType.BOOL, scope));
        List<Tensor> last = scope.loop(trips, first, (_, _, carried) -> carried.getFirst(), (inner, index, carried) -> {
            List<OnnxValue> results = trip.define(inner, index, carried);
            List<OnnxValue> next = results.subList(0, types.size());
            List<OnnxValue> pieces = results.subList(types.size(), results.size());
            OnnxNode.require(types(next).equals(types), "its body changes a type");
            // The op depends on the index, so that it runs in each trip, and the next condition on the op.
            List<Tensor> operands = new ArrayList<>(
                    List.of(next.getFirst().traced(inner).tensor().reshape(), index));
            operands.addAll(tensors(pieces, inner));
            List<Tensor> tensors = tensors(next, inner);
            tensors.set(0, inner.apply("endTrip", endTrip(types(pieces)), operands, ElementType.I32));
            return tensors;
        });
        return values(types, last);
    }

    private Graph.JavaOp endTrip(List<DataType> types) {
        Consumer<List<OnnxValue>> listener = eachTrip;
        return (_, inputs, condition) -> {
            listener.accept(IntStream.range(0, types.size())
                    .mapToObj(i -> new OnnxValue(types.get(i), StorageTypes.copyOnHeap(inputs.get(2 + i)), Basis.KNOWN))
                    .toList());
            condition.copyFrom(inputs.getFirst());
        };
    }
}
