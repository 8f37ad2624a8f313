package dev.isomer.tensor.passes;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Drops the nodes that write no state, and whose results no output needs. */
final class Prune {
    private Prune() {}

    static IrGraph run(IrGraph graph) {
        Set<GraphValue> needed = new HashSet<>(graph.outputs().values());
        List<GraphNode> kept = new ArrayList<>();
        for (GraphNode node : graph.nodes().reversed()) {
            if (node.writesState() || !Collections.disjoint(needed, node.results())) {
                kept.add(node);
                needed.addAll(node.inputs());
            }
        }
        return graph.with(new ArrayList<>(kept.reversed()));
    }
}
