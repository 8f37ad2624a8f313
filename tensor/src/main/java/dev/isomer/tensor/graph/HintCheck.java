package dev.isomer.tensor.graph;

import dev.isomer.tensor.Hints;
import dev.isomer.tensor.ops.Call;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Stamps each valid hint on its nodes, and explains the others. A refused hint reaches nothing. */
final class HintCheck {
    private HintCheck() {}

    static Trace run(Trace trace, Hints hints, List<String> diagnostics) {
        List<GraphNode> nodes = new ArrayList<>(trace.nodes());
        Map<Integer, Hints.Hint> chosen = new HashMap<>();
        for (Hints.Hint hint : hints.list()) {
            GraphNode unwilling = null;
            boolean taken = false;
            for (int i = 0; i < nodes.size(); i++) {
                GraphNode node = nodes.get(i);
                if (covers(hint.path(), node.name())
                        && dimensions(node).keySet().containsAll(hint.dimensions())) {
                    taken = true;
                    chosen.merge(
                            i,
                            hint,
                            (old, next) -> next.path().length() >= old.path().length() ? next : old);
                } else if (covers(hint.path(), node.name())
                        && (unwilling == null || dimensions(unwilling).isEmpty())) {
                    unwilling = node;
                }
            }
            if (!taken) {
                diagnostics.add("the hint " + hint + " is refused: "
                        + (unwilling == null ? absence(nodes, hint.path()) : allowed(unwilling)));
            }
        }
        chosen.forEach((i, hint) -> nodes.set(i, stamped(nodes.get(i), hint)));
        return trace.with(nodes);
    }

    private static boolean covers(String path, String name) {
        return path.isEmpty() || name.equals(path) || name.startsWith(path + "/");
    }

    private static Map<String, String> dimensions(GraphNode node) {
        Call call = node.call();
        return call == null ? Map.of() : call.recipe().dimensions();
    }

    private static String allowed(GraphNode node) {
        Set<String> legal = new TreeSet<>(dimensions(node).keySet());
        return "the node " + node.name()
                + (legal.isEmpty()
                        ? " has no dimension that a hint can name"
                        : " can be parallel over " + String.join(", ", legal));
    }

    private static String absence(List<GraphNode> nodes, String path) {
        for (GraphNode node : nodes) {
            if (node.fused().stream().anyMatch(name -> covers(path, name))) {
                return path + " is fused into " + node.name() + ", and " + allowed(node);
            }
        }
        return "no node that runs has the name or the scope " + path + "; Program.nodes() lists them";
    }

    private static GraphNode stamped(GraphNode node, Hints.Hint hint) {
        return new GraphNode(
                node.name(),
                node.fused(),
                node.use(),
                node.call(),
                null,
                node.reads(),
                node.writes(),
                Optional.of(hint));
    }
}
