package dev.isomer.tensor.stablehlo;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.graph.GraphNode;
import dev.isomer.tensor.graph.Trace;
import dev.isomer.tensor.ops.Use;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Writes a trace as a module with one function, {@code @main}. */
public final class StableHlo {
    private StableHlo() {}

    /** Writes the module. A node or a name that cannot be exported is refused before anything is written. */
    public static void write(String graph, Trace trace, Appendable out) {
        requireTranslations(graph, trace);
        Body body = new Body(out);
        Operands operands = new Operands(body);
        List<String> parameters = new ArrayList<>();
        for (View input : trace.inputs().values()) {
            Value value = new Value(body, "%arg" + parameters.size(), Syntax.element(input.type()), input.shape());
            operands.define(input, value);
            parameters.add(value.name() + ": " + value.type());
        }
        String resultTypes = trace.outputs().values().stream()
                .map(output -> Syntax.tensor(Syntax.element(output.type()), output.shape()))
                .collect(Collectors.joining(", "));
        body.write("module attributes {\n  isomer.graph = " + Syntax.quoted(graph)
                + ",\n  isomer.tensor_layouts = " + layouts(trace)
                + ",\n  isomer.schedule = " + schedule(trace)
                + "\n} {\n  func.func @main(" + String.join(", ", parameters) + ") -> (" + resultTypes + ") {\n");
        for (GraphNode node : trace.nodes()) {
            body.locate(node.name());
            View result = Objects.requireNonNull(node.call()).result();
            Arguments arguments = new Arguments(operands, node.use(), result);
            operands.define(
                    result,
                    Objects.requireNonNull(Translations.TABLE.get(node.use().op()))
                            .apply(arguments));
        }
        List<String> results = new ArrayList<>();
        trace.outputs().forEach((name, view) -> {
            body.locate(name);
            results.add(operands.of(view).name());
        });
        body.write("    return " + String.join(", ", results) + " : " + resultTypes + "\n  }\n}\n");
        body.flush();
    }

    private static void requireTranslations(String graph, Trace trace) {
        List<String> refused = new ArrayList<>();
        for (GraphNode node : trace.nodes()) {
            Object foreign = node.use().attributes().get(Use.FOREIGN);
            if (foreign != null || !Translations.TABLE.containsKey(node.use().op())) {
                refused.add(node.name() + (foreign == null ? "" : " (" + foreign + ")"));
            }
        }
        if (!refused.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    graph + " cannot be exported, because StableHLO has no form of " + String.join(", ", refused));
        }
    }

    private static String layouts(Trace trace) {
        StringJoiner entries = new StringJoiner(", ", "{", "}");
        addLayouts(entries, "argument", trace.inputs());
        addLayouts(entries, "result", trace.outputs());
        return entries.toString();
    }

    private static void addLayouts(StringJoiner entries, String role, Map<String, View> tensors) {
        int position = 0;
        for (Map.Entry<String, View> tensor : tensors.entrySet()) {
            long[] shape = tensor.getValue().shape();
            entries.add(Syntax.key(tensor.getKey()) + " = {" + role + " = " + position++ + ", shape = "
                    + Arrays.toString(shape) + ", strides = " + Arrays.toString(Views.denseStrides(shape)) + "}");
        }
    }

    private static String schedule(Trace trace) {
        StringJoiner entries = new StringJoiner(", ", "{", "}");
        for (GraphNode node : trace.nodes()) {
            node.hint()
                    .ifPresent(hint -> entries.add(Syntax.key(node.name()) + " = {parallel_dims = "
                            + hint.dimensions().stream().map(Syntax::quoted).toList()
                            + (hint.parallelism().isPresent()
                                    ? ", parallelism = " + hint.parallelism().getAsInt()
                                    : "") + "}"));
        }
        return entries.toString();
    }
}
