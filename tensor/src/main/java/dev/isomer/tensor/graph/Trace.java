package dev.isomer.tensor.graph;

import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a definition did for one set of sizes. The nodes are in an order in which they could run. */
public record Trace(Map<String, View> inputs, List<GraphNode> nodes, Map<String, View> outputs) {
    Trace with(List<GraphNode> changed) {
        return new Trace(inputs, changed, outputs);
    }

    /** Returns the trace without the nodes whose results nothing needs. */
    public Trace pruned() {
        Set<Place> needed = new HashSet<>();
        outputs.values().forEach(view -> needed.add(view.place()));
        List<GraphNode> kept = new ArrayList<>();
        for (GraphNode node : nodes.reversed()) {
            boolean live = node.writesState();
            for (View view : node.writes()) {
                live |= needed.contains(view.place()) && view.size() > 0;
            }
            if (live) {
                kept.add(node);
                node.reads().forEach(view -> needed.add(view.place()));
            }
        }
        return with(new ArrayList<>(kept.reversed()));
    }
}
