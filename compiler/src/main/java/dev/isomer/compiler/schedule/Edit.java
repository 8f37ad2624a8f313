package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.Partials;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Applies one step to a copy of a schedule, or refuses it in the user's own words. */
final class Edit {
    static final int MAX_WIDTH = 64;
    static final int MAX_UNROLL = 64;

    private final Nests before;
    private final Step step;
    private final List<Nest> nests;

    Edit(Nests before, Step step) {
        this.before = before;
        this.step = step;
        this.nests = new ArrayList<>(before.nests());
    }

    Nests apply() {
        List<String> names = step.names();
        if (before.declared() && step.kind().namesArray()) {
            Nodes.name("an operand or a stage", names.getFirst());
        }
        switch (step.kind()) {
            case SPLIT -> cut(loop(names.getFirst()), true);
            case TILE -> cut(loop(names.getFirst()), false);
            case REORDER -> reorder(loopsOfOneStage(names));
            case VECTORIZE -> vectorize(loop(names.getFirst()));
            case UNROLL -> unroll(loop(names.getFirst()));
            case PARALLEL -> parallel(loop(names.getFirst()));
            case BIND -> bind(loop(names.getFirst()), GridAxis.valueOf(names.getLast()));
            case PACK -> pack(names.getFirst(), loopsOfOneStage(names.subList(1, names.size())));
            case COMPUTE_AT -> computeAt(names.getFirst(), loop(names.getLast()));
            case PREFETCH -> prefetch(names.getFirst(), loop(names.getLast()));
            case INLINE -> inline(names.getFirst());
            case DIVIDE -> divide(loop(names.getFirst()));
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

    private Nest nest(Loop loop) {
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

    private void update(Nest changed) {
        for (int i = 0; i < nests.size(); i++) {
            if (nests.get(i).stage().equals(changed.stage())) {
                nests.set(i, changed);
            }
        }
    }

    private int factor(Loop loop, String what, long most) {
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
        String why = loop.name() + " is the axis of a " + (sum ? "float sum" : "fold") + ", and " + doing
                + (sum ? " would" : " could") + " change the result";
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

    private void pack(String operand, List<Loop> layout) {
        if (before.declared()) {
            return;
        }
        Nest reader = nest(layout.getFirst());
        Packing packing = new Packing(this, before, reader, operand, layout);
        nests.add(nests.indexOf(reader), packing.copy());
        update(packing.reader());
    }

    /** Returns the nest of a stage that this step may place. */
    private Nest unplaced(String stage, @Nullable Loop at) {
        for (Nest nest : before.nests()) {
            if (!nest.stage().name().equals(stage)) {
                continue;
            }
            if (before.definition().isOutput(nest.stage())) {
                throw refusal(Reason.ILLEGAL_STEP, at, stage + " is an output", "An output is computed whole.");
            }
            if (nest.host() != null) {
                String why = stage + " is already computed at " + nest.host();
                throw refusal(Reason.ILLEGAL_STEP, at, why, "Place a stage once.");
            }
            return nest;
        }
        throw refusal(Reason.UNKNOWN_AXIS, null, "there is no stage named " + stage, "Name one of the stages above.");
    }

    private void computeAt(String stage, Loop loop) {
        if (before.declared()) {
            return;
        }
        Nest nest = unplaced(stage, loop);
        if (before.nests().indexOf(nest(loop)) <= before.nests().indexOf(nest)) {
            String why = loop.name() + " is a loop of " + nest(loop).stage() + ", which does not read " + stage;
            throw refusal(Reason.ILLEGAL_STEP, loop, why, "Name a loop around the stage's readers.");
        }
        update(new Nest(
                nest.stage(),
                nest.prefix(),
                nest.loops(),
                loop.name(),
                nest.layout(),
                nest.packed(),
                nest.prefetches()));
    }

    /** Refuses a step that replaces a stage's loops if an earlier one has named any of them. */
    private void requireUntouched(Nest nest) {
        for (Step earlier : before.stepList()) {
            List<String> names = earlier.names();
            for (String name : names.subList(earlier.kind().namesArray() ? 1 : 0, names.size())) {
                boolean own = nest.prefix().isEmpty() ? name.indexOf('.') < 0 : name.startsWith(nest.prefix());
                if (own
                        && earlier.kind() != Step.Kind.DIVIDE
                        && !(earlier.kind() == Step.Kind.BIND && name.equals(names.getLast()))) {
                    String why = "it would drop " + earlier;
                    throw refusal(Reason.ILLEGAL_STEP, null, why, "Take it before any step on " + nest.stage() + ".");
                }
            }
        }
    }

    private void inline(String stage) {
        if (before.declared()) {
            return;
        }
        Nest nest = unplaced(stage, null);
        String wayOut = "computeAt places it within a loop of its readers.";
        if (!nest.folds().isEmpty()) {
            throw refusal(Reason.ILLEGAL_STEP, null, stage + " has a fold", wayOut);
        } else if (!nest.layout().isEmpty()) {
            throw refusal(Reason.ILLEGAL_STEP, null, stage + " is a packed copy", wayOut);
        } else if (nest.stage().type().bytes() < Integer.BYTES) {
            String why = stage + " is stored as " + nest.stage().type() + ", and only its store rounds it";
            throw refusal(Reason.ILLEGAL_STEP, null, why, wayOut);
        }
        requireUntouched(nest);
        update(new Nest(nest.stage(), nest.prefix(), List.of(), Nest.READERS, List.of(), Map.of(), List.of()));
    }

    private void divide(Loop loop) {
        int size = factor(loop, "size", Integer.MAX_VALUE);
        if (before.declared()) {
            return;
        }
        Nest nest = nest(loop);
        if (!loop.fold()) {
            throw refusal(Reason.ILLEGAL_STEP, loop, loop.name() + " is not the axis of a fold", "Tile it instead.");
        }
        requireUntouched(nest);
        if (nest.host() != null) {
            String why = nest.stage() + " is already computed at " + nest.host();
            throw refusal(Reason.ILLEGAL_STEP, loop, why, "Divide the fold first.");
        }
        List<Fold> folds = nest.foldsOver(loop.axis());
        Fold fold = folds.getFirst();
        String obstacle = folds.size() > 1 ? "several folds run over it" : Partials.obstacle(nest.stage(), fold);
        boolean blocks = size == 1 && Partials.hasBlocks(fold);
        if (!blocks && Partials.exactKind(fold) == null) {
            throw wouldReorder(
                    loop,
                    "grouping its terms anew",
                    "The blocks of a sum or a dot can be divided one by one, as divide(\"k_block\", 1) does.");
        } else if (obstacle != null) {
            throw refusal(Reason.ILLEGAL_STEP, loop, obstacle, "Write the partial results as a stage of your own.");
        }
        String name = nest.prefix().replace('.', '_') + loop.axis() + "_partial";
        for (Nest other : nests) {
            if (other.stage().name().equals(name) || other.reads(name)) {
                throw refusal(Reason.ILLEGAL_STEP, loop, "there is already an array named " + name, "Rename it.");
            }
        }
        Partials parts =
                blocks ? Partials.ofBlocks(name, nest.stage(), fold) : Partials.ofLanes(name, nest.stage(), fold, size);
        nests.add(nests.indexOf(nest), Nest.of(parts.partial(), name + "."));
        update(Nest.of(parts.total(), nest.prefix()));
    }

    private void prefetch(String operand, Loop loop) {
        Nest nest = nest(loop);
        List<Nest.Prefetch> prefetches = new ArrayList<>(nest.prefetches());
        prefetches.add(new Nest.Prefetch(operand, loop.name(), factor(loop, "distance", 1 << 20)));
        update(new Nest(
                nest.stage(), nest.prefix(), nest.loops(), nest.host(), nest.layout(), nest.packed(), prefetches));
    }
}
