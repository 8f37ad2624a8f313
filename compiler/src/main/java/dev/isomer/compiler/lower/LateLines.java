package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Prefetches, before a tile's folds, the cache lines that it reads and writes after them. Its rows lie far apart, so the
 * hardware does not foresee them, and a store that misses holds up all the stores of the next tile.
 */
final class LateLines {
    /** The steps of a fold that take about as long as a line takes to come. */
    private static final int LONG_FOLD = 32;

    private LateLines() {}

    /** A stage that is computed at a loop lies in scratch that is in the cache already. */
    static boolean worthFetching(Expressions tile) {
        Nest nest = tile.nest();
        return tile.unit().machine().emitsCode()
                && tile.lanes() != null
                && nest.host() == null
                && nest.stage().scatter() == null
                && nest.folds().stream()
                        .anyMatch(
                                fold -> !fold.nested().isEmpty() || fold.axis().knownExtent() >= LONG_FOLD);
    }

    static void fetch(Expressions tile, List<Point> points, Function<Point, Access> destination) {
        List<Form.Load> loads = new ArrayList<>();
        collect(tile.nest(), tile.nest().stage().value(), new HashSet<>(), loads);
        List<Access> accesses = new ArrayList<>();
        for (Point point : points) {
            accesses.add(destination.apply(point));
            loads.forEach(load -> accesses.add(tile.access(load, point)));
        }
        Prefetches.ofLines(accesses).forEach(tile.code()::add);
    }

    /** Finds the loads of inputs, outside any fold, that differ at every point and whose places take no load to tell. */
    private static void collect(Nest nest, Node written, Set<Node> seen, List<Form.Load> loads) {
        Node node = nest.effective(written);
        if (node.structural() || node.form() instanceof Form.Result || !seen.add(node)) {
            return;
        }
        if (!(node.form() instanceof Form.Load load)) {
            node.form().operands().forEach(operand -> collect(nest, operand, seen, loads));
        } else if (load.array() instanceof InputArray
                && node.free().containsAll(nest.stage().axes())
                && load.operands().stream().allMatch(Node::structural)) {
            loads.add(load);
        }
    }
}
