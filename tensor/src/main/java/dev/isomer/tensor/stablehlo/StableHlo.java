package dev.isomer.tensor.stablehlo;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Writes a graph as a module with one function, {@code @main}. */
public final class StableHlo {
    private StableHlo() {}

    /**
     * Writes the module. A node or a name that cannot be exported is refused before anything is written.
     *
     * @param graph has no symbolic size
     * @param hints by the name of each node that follows one
     */
    public static void write(IrGraph graph, Map<String, Hints.Hint> hints, Appendable out) {
        requireTranslations(graph);
        HloFunction body = new HloFunction(out);
        HloConstants constants = new HloConstants(body);
        Map<GraphValue, HloValue> values = new HashMap<>();
        List<String> parameters = new ArrayList<>();
        for (GraphValue input : graph.inputs().values()) {
            HloValue value =
                    new HloValue(body, "%arg" + parameters.size(), HloSyntax.element(input.type()), input.shape());
            values.put(input, value);
            parameters.add(value.name() + ": " + value.type());
        }
        String resultTypes = graph.outputs().values().stream()
                .map(output -> HloSyntax.tensor(HloSyntax.element(output.type()), output.shape()))
                .collect(Collectors.joining(", "));
        body.write("module attributes {\n  isomer.graph = " + HloSyntax.quoted(graph.name())
                + ",\n  isomer.tensor_layouts = " + layouts(graph)
                + ",\n  isomer.schedule = " + schedule(hints)
                + "\n} {\n  func.func @main(" + String.join(", ", parameters) + ") -> (" + resultTypes + ") {\n");
        // A view or a constant is written under the name of the first node that reads it.
        Map<GraphValue, GraphNode> producers = graph.producers();
        Function<GraphValue, HloValue> read = value -> unfold(value, producers, values, constants);
        for (GraphNode node : graph.nodes()) {
            if (node.op() instanceof Translatable op) {
                body.locate(node.name());
                GraphValue result = node.results().getFirst();
                List<HloValue> inputs = node.inputs().stream().map(read).toList();
                values.put(
                        result, op.translate(new HloInputs(constants, inputs, node.inputTypes(), result.signature())));
            }
        }
        List<String> results = new ArrayList<>();
        graph.outputs().forEach((name, value) -> {
            body.locate(name);
            results.add(read.apply(value).name());
        });
        body.write("    return " + String.join(", ", results) + " : " + resultTypes + "\n  }\n}\n");
        body.flush();
    }

    private static HloValue unfold(
            GraphValue value,
            Map<GraphValue, GraphNode> producers,
            Map<GraphValue, HloValue> values,
            HloConstants constants) {
        Deque<GraphNode> waiting = new ArrayDeque<>();
        for (GraphValue at = value; at != null && !values.containsKey(at); ) {
            waiting.push(Objects.requireNonNull(producers.get(at)));
            at = waiting.getFirst().inputs().stream().findFirst().orElse(null);
        }
        for (GraphNode node : waiting) {
            GraphValue result = node.results().getFirst();
            values.put(
                    result,
                    node.op() instanceof ConstantOp constant
                            ? constants.of(constant.tensor())
                            : view(
                                    (ViewOp) node.op(),
                                    Objects.requireNonNull(
                                            values.get(node.inputs().getFirst())),
                                    result.shape()));
        }
        return Objects.requireNonNull(values.get(value));
    }

    private static HloValue view(ViewOp op, HloValue x, long[] shape) {
        return switch (op) {
            case ViewOp.Reshape _ -> x.reshape(shape);
            case ViewOp.Permute permute -> x.transpose(permute.sources());
            case ViewOp.Slice(int dimension, Size from, Size _) ->
                x.slice(dimension, from.value(), shape[dimension], 1);
            case ViewOp.Broadcast _ -> x.broadcastTo(shape);
        };
    }

    private static void requireTranslations(IrGraph graph) {
        List<String> refused = new ArrayList<>();
        graph.states().keySet().forEach(state -> refused.add(state + " (a state)"));
        for (GraphNode node : graph.nodes()) {
            if (node.op() instanceof Translatable op) {
                op.obstacle().ifPresent(what -> refused.add(node.name() + " (" + what + ")"));
            } else if (!(node.op() instanceof ViewOp || node.op() instanceof ConstantOp)) {
                refused.add(node.name());
            }
        }
        if (!refused.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    graph.name() + " cannot be exported, because StableHLO has no form of "
                            + String.join(", ", refused));
        }
    }

    private static String layouts(IrGraph graph) {
        StringJoiner entries = new StringJoiner(", ", "{", "}");
        addLayouts(entries, "argument", graph.inputs());
        addLayouts(entries, "result", graph.outputs());
        return entries.toString();
    }

    private static void addLayouts(StringJoiner entries, String role, Map<String, GraphValue> tensors) {
        int position = 0;
        for (Map.Entry<String, GraphValue> tensor : tensors.entrySet()) {
            long[] shape = tensor.getValue().shape();
            entries.add(HloSyntax.key(tensor.getKey()) + " = {" + role + " = " + position++ + ", shape = "
                    + Arrays.toString(shape) + ", strides = "
                    + Arrays.toString(tensor.getValue().strides()) + "}");
        }
    }

    private static String schedule(Map<String, Hints.Hint> hints) {
        StringJoiner entries = new StringJoiner(", ", "{", "}");
        hints.forEach((node, hint) -> entries.add(HloSyntax.key(node) + " = {parallel_dims = "
                + hint.dimensions().stream().map(HloSyntax::quoted).toList()
                + (hint.parallelism().isPresent()
                        ? ", parallelism = " + hint.parallelism().getAsInt()
                        : "") + "}"));
        return entries.toString();
    }
}
