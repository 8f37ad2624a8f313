package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Finds the part of each stage that one iteration of a loop reads.
 *
 * <p>Every axis is taken as a box, with no relation to the others. That covers the reads of a tile's points outside
 * their own fold ranges, and it makes the result monotone: a stage computed further in never reads more than was found
 * for it here.
 */
final class Regions {
    private final Unit unit;
    private final Nest reader;
    private final Position position;

    /** For each stage, the hull of the indices that are read, before they are clamped. */
    private final Map<StageArray, List<Box>> reached = new LinkedHashMap<>();

    /** The dimensions of each stage in which some index is clamped. */
    private final Map<StageArray, BitSet> clamped = new HashMap<>();

    private final Map<Node, Box> folded = new HashMap<>();

    private Regions(Unit unit, Nest reader, Position position) {
        this.unit = unit;
        this.reader = reader;
        this.position = position;
    }

    /** Returns, by stage name, what is read inside the iteration of {@code loop} at which {@code position} stands. */
    static Map<String, List<Box>> readWithin(Unit unit, Loop loop, Position position) {
        Map<String, List<Box>> found = new HashMap<>();
        for (Nest nest : unit.schedule().nests().reversed()) {
            if (nest.inlined()
                    ? !found.containsKey(nest.stage().name())
                    : !unit.schedule().inside(nest, loop.name())) {
                continue;
            }
            boolean host = nest.stage().equals(position.nest().stage());
            Recurrence recurrence = unit.schedule().definition().recurrence(nest.stage());
            if (recurrence != null && !host) {
                found.put(nest.stage().name(), step(unit, recurrence, nest.stage(), position));
            }
            Map<Node, Box> axes = new HashMap<>();
            for (AxisNode axis : nest.stage().axes()) {
                axes.put(
                        axis,
                        host
                                ? position.rest(axis.name())
                                : Objects.requireNonNull(found.get(nest.stage().name()))
                                        .get(axes.size()));
            }
            Regions regions = new Regions(unit, host ? position.nest() : nest, position);
            regions.visit(nest.stage().value(), axes, new HashSet<>());
            regions.addTo(found);
        }
        return found;
    }

    /** Returns what a stage of a recurrence computes where its host stands: all of it, whatever the host reads. */
    private static List<Box> step(Unit unit, Recurrence recurrence, StageArray stage, Position position) {
        return stage.axes().stream()
                .map(axis -> axis.equals(recurrence.axis())
                                || recurrence.independent().contains(axis)
                        ? position.rest(axis.name())
                        : new Box(Index.ZERO, unit.memory().extent(axis)))
                .toList();
    }

    /** Returns the part of each axis, its own and those that it folds, that is left to the stage at which {@code position} stands. */
    static Map<Node, Box> left(Unit unit, Position position) {
        Nest nest = position.nest();
        Map<Node, Box> axes = new HashMap<>();
        nest.stage().axes().forEach(axis -> axes.put(axis, position.rest(axis.name())));
        Regions regions = new Regions(unit, nest, position);
        regions.visit(nest.stage().value(), axes, new HashSet<>());
        regions.folded.forEach(axes::putIfAbsent);
        return axes;
    }

    /** Returns the intervals of indices whose axes run over these boxes. */
    static Intervals<Index> intervals(Unit unit, Map<Node, Box> axes) {
        return new Symbolic(unit, axes);
    }

    private void visit(Node written, Map<Node, Box> axes, Set<Object> seen) {
        Node node = reader.effective(written);
        if (!seen.add(node)) {
            return;
        }
        for (Node operand : node.form().operands()) {
            visit(operand, axes, seen);
        }
        if (node.form() instanceof Form.Load load && load.array() instanceof StageArray stage) {
            read(stage, load, new Symbolic(unit, axes));
        } else if (node.form() instanceof Form.Result(Fold fold, int _) && seen.add(fold)) {
            Map<Node, Box> inner = new HashMap<>(axes);
            Box range = range(fold, new Symbolic(unit, axes));
            inner.put(fold.axis(), range);
            folded.putIfAbsent(fold.axis(), range);
            Set<Object> seenInside = new HashSet<>();
            for (Node update : fold.updates()) {
                visit(update, inner, seenInside);
            }
        }
    }

    private Box range(Fold fold, Symbolic intervals) {
        Index extent = unit.memory().extent(fold.axis());
        Index from = intervals.of(fold.from()).low();
        Index to = intervals.of(fold.to()).high();
        Box range = new Box(from == null ? Index.ZERO : from.max(Index.ZERO), to == null ? extent : to.min(extent));
        String axis = reader.axisName(fold);
        boolean moved = reader.stage().equals(position.nest().stage())
                && position.regions().containsKey(axis);
        return moved ? range.within(position.rest(axis)) : range;
    }

    private void read(StageArray stage, Form.Load load, Symbolic intervals) {
        List<Box> before = reached.get(stage);
        BitSet clamps = clamped.computeIfAbsent(stage, _ -> new BitSet());
        List<Box> region = new ArrayList<>();
        for (int d = 0; d < load.operands().size(); d++) {
            Node index = load.operands().get(d);
            Interval<Index> interval = intervals.of(index);
            Index extent = unit.memory().extent(stage.axes().get(d));
            Box box = new Box(
                    interval.low() != null ? interval.low() : Index.ZERO,
                    interval.high() != null ? interval.high().plus(1) : extent);
            if (!index.structural() && reader.effective(index) instanceof ParamNode key) {
                // Within a run, a key names one element, to which it is clamped here.
                Index at = unit.memory().invariant(key).min(extent.plus(-1)).max(Index.ZERO);
                box = new Box(at, at.plus(1));
            } else if (load.clamps(d, unit.schedule().guarded())) {
                clamps.set(d);
            }
            region.add(before == null ? box : before.get(d).hull(box));
        }
        reached.put(stage, region);
    }

    /** Clamps each hull once. Clamping each read would multiply the size of an index at every stage of a chain. */
    private void addTo(Map<String, List<Box>> found) {
        reached.forEach((stage, hull) -> {
            List<Box> before = found.get(stage.name());
            List<Box> region = new ArrayList<>();
            for (int d = 0; d < hull.size(); d++) {
                Index extent = unit.memory().extent(stage.axes().get(d));
                Box box = hull.get(d);
                if (Objects.requireNonNull(clamped.get(stage)).get(d)) {
                    box = new Box(box.start().min(extent.plus(-1)), box.end().max(Index.ONE));
                }
                if (stage.scans(stage.axes().get(d))) {
                    box = new Box(Index.ZERO, box.end());
                }
                box = box.within(new Box(Index.ZERO, extent));
                region.add(before == null ? box : before.get(d).hull(box));
            }
            found.put(stage.name(), region);
        });
    }

    /** Intervals whose ends are indices in the counters of the open loops. */
    private static final class Symbolic extends Intervals<Index> {
        private final Unit unit;
        private final Map<Node, Box> axes;

        Symbolic(Unit unit, Map<Node, Box> axes) {
            this.unit = unit;
            this.axes = axes;
        }

        @Override
        protected Interval<Index> leaf(Node node) {
            Box box = axes.get(node);
            return box == null
                    ? Interval.at(unit.memory().invariant(node))
                    : new Interval<>(box.start(), box.end().plus(-1));
        }

        @Override
        protected Index number(long value) {
            return Index.of(value);
        }

        @Override
        protected Index apply(Op op, Index a, Index b) {
            return Expressions.combine(op, a, b, true);
        }

        @Override
        protected boolean atLeast(Index value, long bound) {
            return value.low() >= bound;
        }
    }
}
