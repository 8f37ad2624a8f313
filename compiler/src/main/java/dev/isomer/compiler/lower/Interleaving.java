package dev.isomer.compiler.lower;

import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Evaluates a long expression for a few points at once, an operation at a time. One point's polynomial is a chain of
 * dependent instructions, and a core looks too short a way ahead to overlap several such chains by itself.
 */
final class Interleaving {
    private static final int FEWEST_OPERATIONS = 12;
    private static final int MOST_POINTS = 4;

    private final Expressions tile;
    /** Operands come before what uses them. */
    private final List<Node> order = new ArrayList<>();

    private final Map<Node, Integer> lastUses = new HashMap<>();

    Interleaving(Expressions tile, List<Node> roots) {
        this.tile = tile;
        if (tile.unit().machine().emitsCode()) {
            Set<Node> seen = new HashSet<>();
            roots.forEach(root -> visit(tile.nest().effective(root), seen));
        }
    }

    private void visit(Node node, Set<Node> seen) {
        if (node.structural()
                || node.form() instanceof Form.Constant
                || node.form() instanceof Form.Variable
                || !seen.add(node)) {
            return;
        }
        // The operands of anything else are indices, or are lowered in a way of their own.
        boolean plain = node.form() instanceof Form.Select
                || (node.form() instanceof Form.Apply apply
                        && (node.isFloat() || (apply.op() != Op.DIV && apply.op() != Op.MOD)));
        List<Node> operands = plain
                ? node.form().operands().stream().map(tile.nest()::effective).toList()
                : List.of();
        operands.forEach(operand -> visit(operand, seen));
        operands.forEach(operand -> lastUses.put(operand, order.size()));
        order.add(node);
    }

    /** Returns how many points the registers hold the values of. */
    int points() {
        if (order.size() < FEWEST_OPERATIONS) {
            return 1;
        }
        int[] dying = new int[order.size() + 1];
        int live = 0;
        int most = 1;
        for (int i = 0; i < order.size(); i++) {
            live += 1 - dying[i];
            dying[lastUses.getOrDefault(order.get(i), order.size())]++;
            most = Math.max(most, live);
        }
        return Integer.highestOneBit(Math.clamp(tile.unit().machine().registers() / most, 1, MOST_POINTS));
    }

    /** Leaves the values with the points. */
    void evaluate(List<Point> points) {
        for (Node node : points.size() > 1 ? order : List.<Node>of()) {
            points.forEach(point -> tile.value(node, point));
        }
    }
}
