package dev.isomer.tensor.exec;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.passes.FoldConstants;
import dev.isomer.tensor.passes.Passes;
import dev.isomer.tensor.sizes.Guards;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * A graph after its passes. It serves every run that its guards admit, and that has the same parameters.
 *
 * @param copies the parameters that it was made for
 * @param parameters the shape and the digest of each
 */
record GraphPlan(
        Guards guards,
        Map<String, View> copies,
        List<String> parameters,
        Passes.Result result,
        GraphIndex index,
        List<InPlaceTensors.Candidate> inPlace) {
    /** Traces a graph and runs the passes, with one run's sizes to answer what they ask. */
    static GraphPlan of(
            GraphDefinition graph,
            Map<String, Long> sizes,
            Map<String, View> parameters,
            Hints hints,
            FoldConstants constants,
            TraceSink sink) {
        long start = System.nanoTime();
        Map<String, View> copies = new LinkedHashMap<>(parameters);
        copies.replaceAll((_, tensor) -> Views.denseCopy(tensor));
        Guards guards = new Guards(sizes);
        Passes.Result result =
                guards.gather(() -> Passes.run(graph.trace(copies), graph.rewritesPatterns(), hints, constants));
        GraphIndex index = new GraphIndex(result.kernels());
        if (sink.enabled()) {
            StringJoiner fixed = new StringJoiner(", ");
            guards.fixed().forEach((size, value) -> fixed.add(size + " = " + value));
            sink.accept(new TraceEvent.Planning(graph.name(), fixed.toString(), start, System.nanoTime() - start));
        }
        return new GraphPlan(guards, copies, key(parameters), result, index, InPlaceTensors.candidates(index));
    }

    static List<String> key(Map<String, View> parameters) {
        return parameters.isEmpty()
                ? List.of()
                : parameters.values().stream()
                        .map(tensor -> tensor + " " + tensor.digest())
                        .toList();
    }

    boolean serves(Map<String, Long> sizes, List<String> given) {
        return parameters.equals(given) && guards.admit(sizes);
    }
}
