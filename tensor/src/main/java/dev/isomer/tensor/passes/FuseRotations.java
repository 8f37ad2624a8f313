package dev.isomer.tensor.passes;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ops.CachedAttention;
import dev.isomer.tensor.ops.Rope;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Moves the rotations of queries and keys into the attention that alone reads them, whose writing of the cache then does them. */
final class FuseRotations {
    private FuseRotations() {}

    static IrGraph run(IrGraph graph) {
        Map<GraphValue, GraphNode> readers = graph.soleReaders();
        Map<GraphValue, GraphNode> rotations = new HashMap<>();
        Set<GraphNode> moved = Collections.newSetFromMap(new IdentityHashMap<>());
        List<GraphNode> nodes = new ArrayList<>();
        for (GraphNode node : graph.nodes()) {
            GraphNode kept = node;
            if (node.op() instanceof Rope
                    && readers.containsKey(node.results().getFirst())
                    && Rope.sameForAllHeads(node.inputTypes())) {
                rotations.put(node.results().getFirst(), node);
            } else if (node.op() instanceof CachedAttention attention
                    && rotations.get(node.inputs().get(0)) instanceof GraphNode queries
                    && rotations.get(node.inputs().get(1)) instanceof GraphNode keys
                    && queries.op().equals(keys.op())
                    && angles(queries).equals(angles(keys))) {
                List<GraphValue> inputs = new ArrayList<>(node.inputs());
                inputs.set(0, queries.inputs().getFirst());
                inputs.set(1, keys.inputs().getFirst());
                inputs.addAll(angles(queries));
                kept = new GraphNode(node.name(), attention.rotating((Rope) queries.op()), inputs, node.results());
                moved.addAll(List.of(queries, keys));
            }
            if (node.writesState()) {
                // A rotation that moves reads its inputs later, which it must not do across a write.
                rotations.clear();
            }
            nodes.add(kept);
        }
        nodes.removeIf(moved::contains);
        return graph.with(nodes);
    }

    private static List<GraphValue> angles(GraphNode rotation) {
        return rotation.inputs().subList(1, 3);
    }
}
