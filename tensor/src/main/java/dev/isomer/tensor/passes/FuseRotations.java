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
            } else if (node.op() instanceof CachedAttention attention) {
                GraphNode queries = rotations.get(node.inputs().get(0));
                GraphNode keys = rotations.get(node.inputs().get(1));
                if (queries != null
                        && keys != null
                        && queries.op().equals(keys.op())
                        && angles(queries).equals(angles(keys))) {
                    kept = fused(node, attention.rotating((Rope) queries.op()), queries, keys);
                    moved.addAll(List.of(queries, keys));
                }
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

    private static GraphNode fused(GraphNode attention, CachedAttention op, GraphNode queries, GraphNode keys) {
        List<GraphValue> inputs = new ArrayList<>(attention.inputs());
        inputs.set(0, queries.inputs().getFirst());
        inputs.set(1, keys.inputs().getFirst());
        inputs.addAll(angles(queries));
        return new GraphNode(attention.name(), op, inputs, attention.results());
    }

    private static List<GraphValue> angles(GraphNode rotation) {
        return rotation.inputs().subList(1, 3);
    }
}
