package dev.isomer.tensor.passes;

import dev.isomer.tensor.Hints;
import dev.isomer.tensor.kernel.KernelCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Stamps each valid hint on its nodes, and explains the others. A refused hint reaches nothing. */
final class StampHints {
    private StampHints() {}

    static KernelGraph run(KernelGraph graph, Hints hints, List<String> diagnostics) {
        List<KernelNode> nodes = new ArrayList<>(graph.nodes());
        Map<Integer, Hints.Hint> chosen = new HashMap<>();
        for (Hints.Hint hint : hints.list()) {
            KernelNode unwilling = null;
            boolean taken = false;
            for (int i = 0; i < nodes.size(); i++) {
                KernelNode node = nodes.get(i);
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
        return graph.with(nodes);
    }

    /** Returns whether no hint tells two nodes apart, so that they may become one. */
    static boolean alike(Hints hints, String first, String second) {
        return hints.list().stream().allMatch(hint -> covers(hint.path(), first) == covers(hint.path(), second));
    }

    private static boolean covers(String path, String name) {
        return path.isEmpty() || name.equals(path) || name.startsWith(path + "/");
    }

    private static Map<String, String> dimensions(KernelNode node) {
        KernelCall call = node.call();
        return call == null ? Map.of() : call.spec().dimensions();
    }

    private static String allowed(KernelNode node) {
        Set<String> legal = new TreeSet<>(dimensions(node).keySet());
        return "the node " + node.name()
                + (legal.isEmpty()
                        ? " has no dimension that a hint can name"
                        : " can be parallel over " + String.join(", ", legal));
    }

    private static String absence(List<KernelNode> nodes, String path) {
        for (KernelNode node : nodes) {
            if (node.fused().stream().anyMatch(name -> covers(path, name))) {
                return path + " is fused into " + node.name() + ", and " + allowed(node);
            }
        }
        return "no node that runs has the name or the scope " + path + "; Program.nodes() lists them";
    }

    private static KernelNode stamped(KernelNode node, Hints.Hint hint) {
        return new KernelNode(
                node.name(), node.fused(), node.call(), null, node.reads(), node.writes(), Optional.of(hint));
    }
}
