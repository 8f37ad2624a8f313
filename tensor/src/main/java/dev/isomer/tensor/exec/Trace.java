package dev.isomer.tensor.exec;

import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Guards;
import java.util.List;
import java.util.Map;

/**
 * One run of a definition, before any pass. The definition would give the same graph for all sizes that the guards admit, with the
 * same parameters.
 *
 * @param sizes those that it ran for
 * @param key the shape and the digest of each parameter
 */
public record Trace(
        Map<String, Long> sizes, Map<String, View> parameters, List<String> key, Guards guards, IrGraph graph) {
    public Trace(Map<String, Long> sizes, Map<String, View> parameters, Guards guards, IrGraph graph) {
        this(sizes, parameters, GraphPlan.key(parameters), guards, graph);
    }

    boolean serves(Map<String, Long> others, List<String> given) {
        return key.equals(given) && guards.admit(others);
    }
}
