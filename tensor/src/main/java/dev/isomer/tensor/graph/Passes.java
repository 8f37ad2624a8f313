package dev.isomer.tensor.graph;

import dev.isomer.tensor.Hints;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The passes, in order. None changes a bit. Building the task graph comes last, once there is memory to point at. */
final class Passes {
    /** The nodes that will run, and where their results will lie. */
    record Planned(Trace trace, MemoryPlan memory, List<String> diagnostics, Set<Object> constants) {}

    private Passes() {}

    static Planned run(
            GraphDefinition graph,
            Map<String, Long> sizes,
            Hints hints,
            Constants constants,
            @Nullable MemoryPlan atBounds) {
        Set<Object> used = new HashSet<>();
        List<String> diagnostics = new ArrayList<>();
        Trace trace = Tracer.trace(graph, sizes).pruned();
        trace = constants.fold(trace, used);
        trace = Fusion.run(trace);
        trace = HintCheck.run(trace, hints, diagnostics);
        return new Planned(trace, MemoryPlan.of(trace, atBounds), diagnostics, used);
    }
}
