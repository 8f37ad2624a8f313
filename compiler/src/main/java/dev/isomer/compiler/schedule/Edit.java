package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.Partials;
import dev.isomer.compiler.lang.Sweeps;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies one step to a copy of a schedule, or refuses it in the user's own words. */
final class Edit {
    static final int MAX_WIDTH = 64;
    static final int MAX_UNROLL = 64;

    private final Nests before;
    private final Directive step;
    private final List<Nest> nests;

    Edit(Nests before, Directive step) {
        this.before = before;
        this.step = step;
        this.nests = new ArrayList<>(before.nests());
    }

    Nests apply() {
        List<String> names = step.names();
        if (before.declared() && step.kind().namesArray()) {
            Nodes.name("an operand or a stage", names.getFirst());
        }
        StageSteps stages = new StageSteps(this, before, nests);
        switch (step.kind()) {
            case SPLIT -> cut(loop(names.getFirst()), true);
            case TILE -> cut(loop(names.getFirst()), false);
            case REORDER -> reorder(loopsOfOneStage(names));
            case VECTORIZE -> vectorize(loop(names.getFirst()));
            case UNROLL -> unroll(loop(names.getFirst()));
            case PARALLEL -> parallel(loop(names.getFirst()));
            case BIND -> bind(loop(names.getFirst()), GridAxis.valueOf(names.getLast()));
            case PACK -> stages.pack(names.getFirst(), loopsOfOneStage(names.subList(1, names.size())));
            case COMPUTE_AT -> stages.computeAt(names.getFirst(), loop(names.getLast()));
            case PREFETCH -> prefetch(names.getFirst(), loop(names.getLast()));
            case COMPUTE_WITH -> stages.computeWith(names.getFirst(), names.getLast());
            case GROUP_BY -> requireUngrouped(loop(names.getLast()));
            case INLINE -> stages.inline(names.getFirst());
            case DIVIDE -> stages.divide(loop(names.getFirst()));
        }
        Nests after = before.after(step, nests);
        if (!before.declared()) {
            Legality.check(after, this);
        }
        return after;
    }

    /** Returns the refusal of this step: the reason, the loops with an arrow, and a way out. */
    IsomerException refusal(Reason reason, @Nullable Loop at, String why, String wayOut) {
        String outline = Outline.of(before, at == null ? null : at.name()).indent(4);
        return new IsomerException(reason, step + " is not allowed: " + why + ".\n" + outline + wayOut);
    }

    Nest nest(Loop loop) {
        Nest nest = before.owner(loop.name());
        if (nest == null) {
            throw new AssertionError(loop);
        }
        return nest;
    }

    private Loop loop(String name) {
        Nest nest = before.owner(name);
        if (nest == null) {
            throw refusal(Reason.UNKNOWN_AXIS, null, "there is no loop named " + name, "Name one of the loops above.");
        }
        return nest.loops().get(Nests.position(nest, name));
    }

    private List<Loop> loopsOfOneStage(List<String> names) {
        if (names.isEmpty()) {
            throw refusal(Reason.ILLEGAL_STEP, null, "it names no loop", "Name at least one of the loops above.");
        }
        List<Loop> loops = new ArrayList<>();
        for (String name : names) {
            Loop loop = loop(name);
            if (loops.contains(loop)) {
                throw refusal(Reason.ILLEGAL_STEP, loop, "it names " + name + " twice", "Name each loop once.");
            }
            if (!loops.isEmpty() && !nest(loops.getFirst()).loops().contains(loop)) {
                String why = name + " and " + names.getFirst() + " are loops of different stages";
                throw refusal(Reason.ILLEGAL_STEP, loop, why, "Take one stage a step.");
            }
            loops.add(loop);
        }
        return loops;
    }

    void update(Nest changed) {
        for (int i = 0; i < nests.size(); i++) {
            if (nests.get(i).stage().equals(changed.stage())) {
                nests.set(i, changed);
            }
        }
    }

    int factor(Loop loop, String what, long most) {
        if (step.number() < 1 || step.number() > most) {
            String why = "the " + what + " is " + step.number();
            throw refusal(Reason.INVALID_FACTOR, loop, why, "Choose one from 1 to " + most + ".");
        }
        return (int) step.number();
    }

    private void requireDivides(Loop loop, int factor) {
        String wayOut =
                "tile(\"" + loop.name() + "\", " + factor + ") takes any extent, and leaves a lane of " + factor + ".";
        if (loop.extent() < 0) {
            throw refusal(Reason.MISSING_EXTENT, loop, "only a call can tell the extent of " + loop.name(), wayOut);
        }
        if (loop.extent() % factor != 0) {
            String why = factor + " does not divide " + loop.extent() + ", the extent of " + loop.name();
            throw refusal(Reason.EXTENT_NOT_DIVISIBLE, loop, why, wayOut);
        }
    }

    private void cut(Loop loop, boolean exact) {
        int factor = factor(loop, "factor", Integer.MAX_VALUE / loop.step());
        String use = use(loop);
        if (use != null) {
            String why = loop.name() + " is already " + use + ", and cutting it would drop that step";
            throw refusal(Reason.ILLEGAL_STEP, loop, why, "Cut the loop first.");
        }
        if (exact) {
            requireDivides(loop, factor);
        }
        long count = loop.extent() < 0 ? -1 : Math.ceilDiv(loop.extent(), factor);
        Loop outer = loop.part(exact ? "_outer" : "_tile", '0', loop.step() * factor, count);
        Loop inner = loop.part(exact ? "_inner" : "_lane", '1', loop.step(), factor);
        for (Loop part : List.of(outer, inner)) {
            if (before.owner(part.name()) != null) {
                String why = "there is already a loop named " + part.name();
                throw refusal(Reason.ILLEGAL_STEP, loop, why, "Give that axis another name.");
            }
        }
        update(nest(loop).replacing(loop, outer, inner));
    }

    private @Nullable String use(Loop loop) {
        for (Nest.Prefetch prefetch : nest(loop).prefetches()) {
            if (prefetch.loop().equals(loop.name())) {
                return "prefetched along";
            }
        }
        if (before.declared() && before.waitsOn(loop)) {
            return "where a stage is computed";
        } else if (before.groupedBy(loop) != null) {
            return "grouped";
        } else if (loop.grid() != null) {
            return "bound to " + loop.grid();
        } else if (loop.width() > 0) {
            return "vectorized";
        } else if (loop.unroll() > 0) {
            return "unrolled";
        } else if (loop.parallel()) {
            return "parallel";
        }
        return before.guests(loop).isEmpty() ? null : "where a stage is computed";
    }

    private void reorder(List<Loop> order) {
        Nest nest = nest(order.getFirst());
        List<Loop> loops = new ArrayList<>(nest.loops());
        for (int i = 0, next = 0; i < loops.size(); i++) {
            if (order.contains(loops.get(i))) {
                loops.set(i, order.get(next++));
            }
        }
        for (int i = 0; i < loops.size(); i++) {
            for (Loop inner : loops.subList(i + 1, loops.size())) {
                Loop outer = loops.get(i);
                boolean swapped = nest.loops().indexOf(inner) < nest.loops().indexOf(outer);
                if (swapped && outer.fold() && inner.fold() && encloses(nest, inner.axis(), outer.axis())) {
                    throw wouldReorder(
                            outer, "moving it outside " + inner.name(), "Keep the loops of a fold in order.");
                }
            }
        }
        update(nest.withLoops(loops));
    }

    private static boolean encloses(Nest nest, String outer, String inner) {
        List<Fold> folds = nest.foldsOver(outer);
        for (int i = 0; i < folds.size(); i++) {
            if (nest.axisName(folds.get(i)).equals(inner)) {
                return true;
            }
            folds.addAll(folds.get(i).nested());
        }
        return false;
    }

    /** Returns the refusal of a step that would take a fold's terms out of their order. */
    IsomerException wouldReorder(Loop loop, String doing, String wayOut) {
        List<Fold> folds = nest(loop).foldsOver(loop.axis());
        String exact = folds.size() == 1 ? Partials.exactKind(folds.getFirst()) : null;
        if (exact != null) {
            String why = loop.name() + " is the axis of " + exact + ", and one loop takes its terms in order";
            String whole = nest(loop).prefix() + loop.axis();
            return refusal(
                    Reason.ILLEGAL_STEP,
                    loop,
                    why,
                    "Start with divide(\"" + whole + "\", size), which makes a stage of partial results. " + wayOut);
        }
        boolean floats = folds.stream().flatMap(fold -> fold.carried().stream()).anyMatch(Node::isFloat);
        boolean sum = folds.stream().anyMatch(Edit::addsFloats);
        String kind = folds.stream()
                .filter(Fold::sweeps)
                .map(Sweeps::kind)
                .findFirst()
                .orElse(sum ? "a float sum" : "a fold");
        String why = loop.name() + " is the axis of " + kind + ", and " + doing + (sum ? " would" : " could")
                + " change the result";
        return refusal(floats ? Reason.REORDERS_FLOAT_SUM : Reason.ILLEGAL_STEP, loop, why, wayOut);
    }

    private static boolean addsFloats(Fold fold) {
        for (int i = 0; i < fold.carried().size(); i++) {
            Node carried = fold.carried().get(i);
            if (carried.isFloat()
                    && fold.updates().get(i).form() instanceof Form.Apply(Op op, List<Node> operands)
                    && ((op == Op.ADD && operands.contains(carried))
                            || (op == Op.FMA && operands.getLast().equals(carried)))) {
                return true;
            }
        }
        return false;
    }

    private String others(Loop loop, String able, boolean forVectors) {
        List<String> names = new ArrayList<>();
        for (Loop other : nest(loop).loops()) {
            if (!other.fold() && (forVectors ? other.finest() : !other.absorbed())) {
                names.add(other.name());
            }
        }
        return names.isEmpty()
                ? "Make a stage of partial results, whose own axis can " + able + "."
                : "Loops that can " + able + ": " + String.join(", ", names) + ".";
    }

    private void vectorize(Loop loop) {
        int width = factor(loop, "width", MAX_WIDTH);
        if (loop.fold()) {
            throw wouldReorder(loop, "dividing it", others(loop, "be vectorized", true));
        }
        if (!loop.finest()) {
            String why = loop.name() + " is not the innermost part of " + loop.axis();
            throw refusal(Reason.ILLEGAL_STEP, loop, why, others(loop, "be vectorized", true));
        }
        for (Loop other : nest(loop).loops()) {
            if (other.width() > 0) {
                String why = other.name() + " is already vectorized";
                throw refusal(Reason.ILLEGAL_STEP, other, why, "A stage has one vectorized loop; unroll the others.");
            }
        }
        if (loop.extent() >= 0) {
            requireDivides(loop, width);
        }
        update(nest(loop).replacing(loop, loop.vectorized(width)));
    }

    private void unroll(Loop loop) {
        int factor = factor(loop, "factor", MAX_UNROLL);
        if (loop.unroll() > 0) {
            throw refusal(Reason.ILLEGAL_STEP, loop, loop.name() + " is already unrolled", "Unroll a loop once.");
        }
        update(nest(loop).replacing(loop, loop.unrolled(factor)));
    }

    private void parallel(Loop loop) {
        if (loop.fold()) {
            throw wouldReorder(loop, "dividing it", others(loop, "run in parallel", false));
        }
        update(nest(loop).replacing(loop, loop.parallel(true)));
    }

    private void bind(Loop loop, GridAxis target) {
        if (loop.fold()) {
            throw wouldReorder(loop, "dividing it", others(loop, "be bound", false));
        }
        for (Loop other : nest(loop).loops()) {
            if (other.grid() == target) {
                throw refusal(
                        Reason.BIND_TARGET_IN_USE,
                        other,
                        other.name() + " is already bound to " + target,
                        "Bind each target once.");
            }
        }
        if (loop.grid() != null) {
            throw refusal(
                    Reason.ILLEGAL_STEP,
                    loop,
                    loop.name() + " is already bound to " + loop.grid(),
                    "Cut the loop, and bind its parts.");
        }
        update(nest(loop).replacing(loop, loop.bound(target)));
    }

    private void requireUngrouped(Loop loop) {
        if (before.grouped(nest(loop))) {
            throw refusal(Reason.ILLEGAL_STEP, loop, nest(loop).stage() + " is already grouped", "Group a stage once.");
        }
    }

    private void prefetch(String operand, Loop loop) {
        Nest nest = nest(loop);
        List<Nest.Prefetch> prefetches = new ArrayList<>(nest.prefetches());
        prefetches.add(new Nest.Prefetch(operand, loop.name(), factor(loop, "distance", 1 << 20)));
        update(new Nest(
                nest.stage(), nest.prefix(), nest.loops(), nest.host(), nest.layout(), nest.packed(), prefetches));
    }
}
