package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.runtime.Reason;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The rules that involve more than one step, checked on the whole schedule after each. */
final class Legality {
    /** The most vectors or scalars in one register tile. */
    private static final int MAX_TILE = 256;

    private Legality() {}

    static void check(Nests schedule, Edit edit) {
        checkInlining(schedule, edit);
        for (Nest nest : schedule.nests()) {
            checkTile(nest, edit);
            checkRanking(schedule, nest, edit);
            checkFolds(schedule, nest, edit);
            checkSteps(schedule, nest, edit);
            checkPlace(schedule, nest, edit);
            checkRead(schedule, nest, edit);
            KeyRuns.check(schedule, nest, edit);
            for (Nest.Prefetch prefetch : nest.prefetches()) {
                boolean read = nest.reads(prefetch.operand());
                for (Nest guest : schedule.nests()) {
                    read |= prefetch.loop().equals(guest.host()) && guest.reads(prefetch.operand());
                }
                if (!read) {
                    String why = nest.stage() + " would prefetch " + prefetch.operand() + " without reading it";
                    throw edit.refusal(
                            Reason.ILLEGAL_STEP, null, why, "Prefetch along a loop of the stage that reads it.");
                }
            }
        }
    }

    /** Each read of an inlined stage is lowered anew, so a chain of them multiplies. */
    private static void checkInlining(Nests schedule, Edit edit) {
        Map<Array, Long> sizes = new HashMap<>();
        Map<Array, Integer> depths = new HashMap<>();
        for (Nest nest : schedule.nests()) {
            long size = 0;
            int depth = 0;
            for (Node node : sizes.isEmpty() ? List.<Node>of() : nest.stage().nodes()) {
                if (node.form() instanceof Form.Load load) {
                    size += sizes.getOrDefault(load.array(), 0L);
                    depth = Math.max(depth, depths.getOrDefault(load.array(), 0));
                }
            }
            depth += nest.stage().value().depth();
            if (size > Definition.MAX_NODES || depth > Node.MAX_DEPTH) {
                String why = nest.stage() + " would gain more than " + Definition.MAX_NODES
                        + " operations, or be nested more than " + Node.MAX_DEPTH + " deep";
                throw edit.refusal(Reason.TOO_LONG, null, why, "Inline fewer stages.");
            }
            if (nest.inlined()) {
                sizes.put(nest.stage(), size + nest.stage().nodes().size());
                depths.put(nest.stage(), depth);
            }
        }
    }

    private static void checkTile(Nest nest, Edit edit) {
        long size = 1;
        for (Loop loop : nest.loops()) {
            size *= loop.fold() ? 1 : loop.copies();
            if (size > MAX_TILE) {
                String why = "the register tile of " + nest.stage() + " would hold more than " + MAX_TILE + " values";
                throw edit.refusal(Reason.INVALID_FACTOR, loop, why, "Unroll less.");
            }
        }
    }

    private static void checkFolds(Nests schedule, Nest nest, Edit edit) {
        Fold sweep = nest.stage().sweep();
        String moved = sweep != null && sweep.role() == Fold.Role.SCAN ? nest.axisName(sweep) : null;
        for (Loop loop : schedule.outerLoops(nest, false)) {
            if (!loop.fold()) {
                continue;
            }
            if (nest.loops().indexOf(loop) < nest.blockLoops()) {
                throw edit.wouldReorder(loop, "leaving it outside a parallel loop", "Keep parallel loops outside it.");
            }
            List<Fold> folds = nest.foldsOver(loop.axis());
            boolean outermost = Fold.within(List.of(nest.stage().value())).contains(folds.getFirst());
            if (folds.size() > 1
                    || !outermost
                    || folds.getFirst().step() > 1
                    || (moved != null && !moved.equals(loop.axis()))) {
                throw edit.refusal(
                        Reason.ILLEGAL_STEP,
                        loop,
                        "it leaves " + loop.name() + " outside the register tile, where only one outermost fold with a"
                                + " step of 1 may be",
                        "Keep it inside, or make that fold a stage.");
            }
            moved = loop.axis();
        }
    }

    private static void checkRanking(Nests schedule, Nest nest, Edit edit) {
        Fold sweep = nest.stage().sweep();
        if (sweep != null
                && sweep.role() == Fold.Role.RANKING
                && (!schedule.tabulates(nest) || nest.loops().stream().anyMatch(loop -> loop.width() > 0))) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP,
                    null,
                    nest.stage() + " has a ranking, which takes all its terms and then gives its places, one at a time",
                    "Leave the loops of the terms and the places innermost, and vectorize a stage of the terms.");
        }
    }

    /** A recurrence finishes each step before it starts the next. */
    private static void checkSteps(Nests schedule, Nest nest, Edit edit) {
        Recurrence recurrence = schedule.definition().recurrence(nest.stage());
        if (recurrence == null || nest.host() != null) {
            return;
        }
        List<Loop> parts = nest.parts(recurrence.axis().name());
        Loop steps = parts.getFirst();
        List<String> free =
                recurrence.independent().stream().map(AxisNode::name).toList();
        String wayOut = free.isEmpty()
                ? "Leave that loop outermost, as it is."
                : "Leave that loop as it is. Only loops of " + String.join(", ", free) + " can be outside it.";
        int position = nest.loops().indexOf(steps);
        if (parts.size() > 1 || !steps.plain() || position < nest.blockLoops()) {
            String why = "each step along " + recurrence.axis().name() + " needs the state that the one before leaves";
            throw edit.refusal(Reason.ILLEGAL_STEP, null, why, wayOut);
        }
        List<Loop> outside = nest.loops().subList(0, position);
        for (Loop loop : outside) {
            if (!free.contains(loop.axis())) {
                String why = "a step along " + recurrence.axis().name() + " needs all of " + loop.axis();
                throw edit.refusal(Reason.ILLEGAL_STEP, loop, why, wayOut);
            }
            List<Loop> own = nest.parts(loop.axis());
            if (!outside.containsAll(own.subList(0, own.indexOf(loop)))) {
                String why = "the steps would be taken for indices of " + loop.axis() + " that are not neighbours";
                throw edit.refusal(Reason.ILLEGAL_STEP, loop, why, "Move its coarser loops outside first.");
            }
        }
        if (outside.stream().anyMatch(Loop::onThreads)
                && nest.loops().stream().skip(position).anyMatch(Loop::onThreads)) {
            String why = "threads would be bound on both sides of " + steps.name();
            throw edit.refusal(Reason.ILLEGAL_STEP, steps, why, "Bind them all outside it, or all inside.");
        }
    }

    /** Packing a gather takes its index away from the reader, and with it any packed copy in that index. */
    private static void checkRead(Nests schedule, Nest nest, Edit edit) {
        boolean read = nest.layout().isEmpty();
        for (Nest reader : schedule.nests()) {
            read = read || reader.reads(nest.stage().name());
        }
        if (!read) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP,
                    null,
                    "nothing would read " + nest.stage() + " any more",
                    "Pack a gather first, and then its index through the loops of the copy.");
        }
    }

    private static void checkPlace(Nests schedule, Nest nest, Edit edit) {
        String host = nest.host();
        if (host == null || nest.inlined()) {
            return;
        }
        if (nest.blockLoops() > 0) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP,
                    nest.loops().get(nest.blockLoops() - 1),
                    nest.stage() + " would have a parallel loop while it is computed at " + host,
                    "Only a stage that is computed whole is divided among workers.");
        }
        if (schedule.definition().recurrence(nest.stage()) != null) {
            // What later stages read of it is kept whole.
            return;
        }
        for (Nest reader : schedule.nests()) {
            if (!reader.inlined() && schedule.reads(reader, nest.stage().name()) && !schedule.inside(reader, host)) {
                throw edit.refusal(
                        Reason.ILLEGAL_STEP,
                        null,
                        reader.stage() + " would read " + nest.stage() + " from outside " + host,
                        "Place the readers first, from the output backwards.");
            }
        }
    }
}
