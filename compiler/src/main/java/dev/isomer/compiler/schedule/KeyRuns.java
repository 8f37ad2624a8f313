package dev.isomer.compiler.schedule;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Substitution;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a {@code groupBy} step asks of a stage: to take the indices of one of its axes in runs that have one key.
 *
 * @param keys a vector of integers along that axis
 * @param loads the nodes of the stage that load its own index's key
 */
public record KeyRuns(InputArray keys, List<Node> loads) {
    /** Returns the runs of the operand of this name, or null if the stage does not read it as keys. */
    public static @Nullable KeyRuns of(Nest nest, String operand) {
        List<Node> loads = nest.nodes().stream()
                .filter(node -> node.type() == ScalarType.I32
                        && nest.effective(node).equals(node)
                        && node.form() instanceof Form.Load load
                        && load.array() instanceof InputArray array
                        && array.name().equals(operand)
                        && array.shape().size() == 1
                        && load.operands().equals(array.shape())
                        && nest.stage().axes().containsAll(array.shape())
                        && !isFolded(nest, node))
                .toList();
        return loads.isEmpty()
                ? null
                : new KeyRuns((InputArray) ((Form.Load) loads.getFirst().form()).array(), loads);
    }

    /** Returns whether a fold over the load's own axis has it too. There it reads the keys of other indices than the run's. */
    private static boolean isFolded(Nest nest, Node load) {
        Substitution without = new Substitution(Map.of(load, Nodes.constant(0)));
        return nest.folds().stream()
                .anyMatch(fold -> load.free().contains(fold.axis())
                        && !without.of(fold.updates()).equals(fold.updates()));
    }

    /** Returns the runs that a schedule takes in each iteration of a loop, if any. */
    public static @Nullable KeyRuns at(Nests schedule, Nest nest, Loop loop) {
        String operand = schedule.groupedBy(loop);
        return operand == null ? null : of(nest, operand);
    }

    public AxisNode axis() {
        return keys.shape().getFirst();
    }

    /** Refuses a stage whose grouped loop does not stand where runs of any length can start. */
    static void check(Nests schedule, Nest nest, Edit edit) {
        for (Loop loop : nest.loops()) {
            String operand = schedule.groupedBy(loop);
            if (operand == null) {
                continue;
            }
            KeyRuns runs = of(nest, operand);
            if (runs == null) {
                throw edit.refusal(
                        Reason.ILLEGAL_STEP,
                        loop,
                        nest.stage() + " would be grouped by " + operand
                                + " without reading it as a vector of integers along one of its own axes",
                        "Name such an input, and leave it unpacked.");
            } else if (nest.host() != null
                    || nest.stage().sweep() != null
                    || schedule.definition().recurrence(nest.stage()) != null
                    || nest.loops().stream().anyMatch(Loop::onThreads)) {
                throw edit.refusal(
                        Reason.ILLEGAL_STEP,
                        loop,
                        nest.stage() + " would be grouped",
                        "Group a stage that is computed whole, with no threads, state, scan, scatter or ranking.");
            }
            runs.checkPlace(nest, loop, edit);
        }
    }

    private void checkPlace(Nest nest, Loop loop, Edit edit) {
        List<Loop> outside = nest.loops().subList(0, nest.loops().indexOf(loop) + 1);
        List<Loop> parts = nest.parts(axis().name());
        int open = (int) parts.stream().filter(outside::contains).count();
        if (outside.size() < nest.blockLoops() || outside.stream().anyMatch(Loop::fold)) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP,
                    loop,
                    "the runs of " + keys + " would hold a parallel loop, or lie within a fold",
                    "Keep parallel loops outside the runs, and folds inside.");
        } else if (open == parts.size() || !outside.containsAll(parts.subList(0, open))) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP,
                    loop,
                    "an iteration of " + loop.name() + " would not hold neighbouring indices of " + axis().name(),
                    "Keep the finer loops of " + axis().name() + " inside it.");
        }
    }
}
