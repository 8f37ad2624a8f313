package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Loop;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Lowers one fold for a whole register tile, as one loop with an accumulator for each point. Where the points' ranges
 * differ, the range that they all share runs plainly, and the edges on either side are predicated.
 */
final class FoldLowering {
    /** The fold at one point of the tile. */
    record Strand(Point point, Box range, List<Value> accumulators) {}

    private final Expressions tile;
    private final Emitter code;
    private final Fold fold;
    private final List<Loop> loops;
    private final List<Strand> strands = new ArrayList<>();

    FoldLowering(Expressions tile, Fold fold) {
        this.tile = tile;
        this.code = tile.code();
        this.fold = fold;
        this.loops = tile.nest().parts(tile.nest().axisName(fold));
        List<Loop> outer = tile.unit().outerLoops(tile.nest());
        loops.removeIf(loop -> !loop.finest() && outer.contains(loop));
    }

    /** Runs those of {@code folds} that have not run for these points. Points that agree on a fold share it. */
    static void runAll(Expressions tile, List<Fold> folds, List<Point> points) {
        for (Fold fold : folds) {
            if (points.getFirst().results(fold) != null) {
                continue;
            }
            FoldLowering lowering = new FoldLowering(tile, fold);
            if (lowering.runOnce(points)) {
                continue;
            }
            Map<List<Object>, List<Value>> shared = new LinkedHashMap<>();
            for (Point point : points) {
                List<Object> meanings = new ArrayList<>();
                for (Node variable : fold.free()) {
                    meanings.add(point.meaning(variable));
                }
                List<Value> accumulators = shared.get(meanings);
                if (accumulators == null) {
                    accumulators = lowering.begin(point, lowering.range(point));
                    shared.put(meanings, accumulators);
                }
                point.finish(fold, accumulators);
            }
            lowering.run();
            if (!fold.equals(folds.getLast())) {
                // A value is spilled for all its life or none of it, so what must wait out another fold becomes a new
                // one.
                for (List<Value> accumulators : shared.values()) {
                    accumulators.replaceAll(accumulator -> tile.code().declare(accumulator, false));
                    tile.code().settle(accumulators);
                }
            }
        }
    }

    /** Runs a fold that is certain to take one step. It needs no accumulators, which would be spilled around an inner fold. */
    private boolean runOnce(List<Point> points) {
        Box first = new Box(Index.ZERO, Index.ONE);
        if (fold.nested().isEmpty()
                || loops.stream()
                        .anyMatch(loop -> !tile.unit().schedule().guests(loop).isEmpty() && tile.packs() != null)
                || !points.stream().allMatch(point -> range(point).equals(first))) {
            return false;
        }
        List<Point> steps = new ArrayList<>();
        for (Point point : points) {
            steps.add(new Point(point).bind(fold.axis(), Index.ZERO));
            for (int i = 0; i < fold.carried().size(); i++) {
                steps.getLast()
                        .bind(fold.carried().get(i), tile.value(fold.initial().get(i), point));
            }
        }
        runAll(tile, fold.nested(), steps);
        for (int i = 0; i < points.size(); i++) {
            Point step = steps.get(i);
            points.get(i)
                    .finish(
                            fold,
                            fold.updates().stream()
                                    .map(update -> tile.value(update, step))
                                    .toList());
        }
        return true;
    }

    Box range(Point point) {
        Box written = new Box(tile.index(fold.from(), point, true), tile.index(fold.to(), point, true));
        return written.within(new Box(Index.ZERO, tile.unit().memory().extent(fold.axis())));
    }

    /** Adds a point, and returns its accumulators, which hold the initial values. */
    List<Value> begin(Point point, Box range) {
        boolean vector = false;
        for (Node variable : fold.free()) {
            Object meaning = point.meaning(variable);
            vector |= meaning instanceof Index index ? index.varying() : ((Value) meaning).vector();
        }
        List<Value> accumulators = new ArrayList<>();
        for (Node initial : fold.initial()) {
            accumulators.add(code.declare(tile.value(initial, point), vector));
        }
        strands.add(new Strand(point, range, accumulators));
        return accumulators;
    }

    void run() {
        if (fold.step() == 1 && !apart()) {
            runConsecutive();
        } else {
            runStrided();
        }
        for (Strand strand : strands) {
            code.settle(strand.accumulators());
        }
    }

    /** Emits the fold's loops over a range that all points share, and in them {@code body} for each index. */
    void forEach(Box range, Consumer<Index> body) {
        repeat(0, range.start(), range.length(), body);
    }

    /** Runs a stretch of a scan. {@code each} is given the points of each step, which know its results. */
    void scan(Box stretch, Consumer<List<Point>> each) {
        forEach(stretch, at -> {
            List<Point> points = inner(strands.stream().map(_ -> at).toList());
            Dots.runAll(tile, fold.updates(), points);
            for (Point point : points) {
                point.finish(
                        fold,
                        fold.updates().stream()
                                .map(update -> tile.value(update, point))
                                .toList());
            }
            each.accept(points.stream().map(Point::new).toList());
            for (int i = 0; i < points.size(); i++) {
                assign(strands.get(i), points.get(i), List.of());
            }
        });
    }

    /** Returns whether the points take terms that they do not share, so that each is best left to its own indices. */
    private boolean apart() {
        Index first = strands.getFirst().range().start();
        return (fold.role() == Fold.Role.PART || fold.segmented())
                && tile.packs() == null
                && (first.varying()
                        || strands.stream()
                                .anyMatch(strand -> !strand.range().start().equals(first)));
    }

    /** Returns the least and the greatest of these indices, over all lanes in use. */
    private Box extremes(List<Index> indices) {
        Box all = null;
        for (Index index : indices.stream().distinct().toList()) {
            Box own = Lanes.extremes(tile.unit(), code, index, tile.lanes());
            all = all == null ? own : all.hull(own);
        }
        return all == null ? new Box(Index.ZERO, Index.ZERO) : all;
    }

    private void runConsecutive() {
        Box starts =
                extremes(strands.stream().map(strand -> strand.range().start()).toList());
        Box ends = extremes(strands.stream().map(strand -> strand.range().end()).toList());
        boolean sameStart = starts.start().equals(starts.end());
        boolean sameEnd = ends.start().equals(ends.end());
        if (!(sameStart && sameEnd) && !fold.nested().isEmpty()) {
            // The tests cost nothing beside the inner loops, and one copy of those is enough.
            edge(starts.start(), ends.end(), !sameStart, !sameEnd);
            return;
        }
        if (!sameStart) {
            edge(starts.start(), starts.end().min(ends.end()), true, !sameEnd);
        }
        Index first = starts.end();
        repeat(
                0,
                first,
                ends.start().minus(first),
                at -> update(strands, inner(strands.stream().map(_ -> at).toList())));
        if (!sameEnd) {
            edge(first.max(ends.start()), ends.end(), false, true);
        }
    }

    /** Emits the schedule's loops from number {@code depth} inwards, over {@code count} trips after {@code done}. */
    private void repeat(int depth, Index done, Index count, Consumer<Index> body) {
        Loop loop = loops.get(depth);
        List<Prefetches.Ahead> ahead = Prefetches.along(tile.unit(), tile.nest(), loop, _ -> true);
        code.repeat(loop.name(), count.ceilDiv(loop.step()), loop.unroll(), true, ahead, counter -> {
            Index offset = counter.times(loop.step());
            Index start = done.plus(offset);
            boolean finest = depth == loops.size() - 1;
            Index length = finest ? Index.ONE : count.minus(offset).min(Index.of(loop.step()));
            Runnable rest = finest ? () -> body.accept(start) : () -> repeat(depth + 1, start, length, body);
            FoldPacks packs = tile.packs();
            if (packs != null) {
                packs.around(loop, new Box(start, start.plus(length)), rest);
            } else {
                rest.run();
            }
        });
    }

    private void edge(Index from, Index to, boolean testsStart, boolean testsEnd) {
        code.loop(fold.axis().name(), from, to, true, List.of(), at -> {
            List<Point> points = inner(strands.stream().map(_ -> at).toList());
            List<List<Box>> tests = new ArrayList<>();
            for (Strand strand : strands) {
                List<Box> own = new ArrayList<>();
                if (testsStart) {
                    own.add(new Box(strand.range().start().plus(-1), at));
                }
                if (testsEnd) {
                    own.add(new Box(at, strand.range().end()));
                }
                tests.add(own);
            }
            updateWhere(points, tests);
        });
    }

    /** Each point takes its own indices, so the loop counts trips. A point that has finished reads the last index. */
    private void runStrided() {
        int step = fold.step();
        Box lengths =
                extremes(strands.stream().map(strand -> strand.range().length()).toList());
        Index shared = lengths.start().ceilDiv(step);
        Index most = lengths.end().ceilDiv(step);
        repeat(0, Index.ZERO, shared, trip -> update(strands, inner(indices(trip.times(step)))));
        if (Bounds.atMost(most, shared)) {
            return;
        }
        Index last = extremes(
                        strands.stream().map(strand -> strand.range().end()).toList())
                .end()
                .plus(-1);
        code.loop(fold.axis().name(), shared.max(Index.ZERO), most, true, List.of(), trip -> {
            Index offset = trip.times(step);
            List<Point> points =
                    inner(indices(offset).stream().map(index -> index.min(last)).toList());
            List<List<Box>> tests = new ArrayList<>();
            for (Strand strand : strands) {
                Index length = strand.range()
                        .end()
                        .max(Index.ZERO)
                        .minus(strand.range().start());
                tests.add(List.of(new Box(offset, length)));
            }
            updateWhere(points, tests);
        });
    }

    private List<Index> indices(Index offset) {
        return strands.stream()
                .map(strand -> strand.range().start().plus(offset))
                .toList();
    }

    /** Returns the points of one step, with the folds inside it done. */
    private List<Point> inner(List<Index> indices) {
        List<Point> points = new ArrayList<>();
        for (Strand strand : strands) {
            Point point = new Point(strand.point()).bind(fold.axis(), indices.get(points.size()));
            for (int i = 0; i < fold.carried().size(); i++) {
                point.bind(fold.carried().get(i), strand.accumulators().get(i));
            }
            points.add(point);
        }
        runAll(tile, fold.nested(), points);
        return points;
    }

    private void update(List<Strand> group, List<Point> points) {
        AccumulatedDot dot = AccumulatedDot.of(fold, tile.unit().machine());
        if (dot != null && dot.suits(group.size())) {
            dot.add(
                    tile,
                    points,
                    group.stream()
                            .map(strand -> strand.accumulators().getFirst())
                            .toList());
            return;
        }
        Dots.runAll(tile, fold.updates(), points);
        for (int i = 0; i < group.size(); i++) {
            assign(group.get(i), points.get(i), List.of());
        }
    }

    /** Updates each point where none of its boxes is empty: by a branch if all lanes agree, and else by selects. */
    private void updateWhere(List<Point> points, List<List<Box>> tests) {
        for (int i = 0, end; i < points.size(); i = end) {
            List<Box> own = tests.get(i);
            end = i + 1;
            if (own.stream().anyMatch(box -> box.start().varying() || box.end().varying())) {
                assign(strands.get(i), points.get(i), own);
                continue;
            }
            while (end < points.size() && tests.get(end).equals(own)) {
                end++;
            }
            List<Strand> group = strands.subList(i, end);
            List<Point> inside = points.subList(i, end).stream().map(Point::new).toList();
            code.when(Index.ONE, own.getFirst().length().min(own.getLast().length()), () -> update(group, inside));
        }
    }

    private void assign(Strand strand, Point point, List<Box> tests) {
        List<Value> accumulators = strand.accumulators();
        List<Value> next = new ArrayList<>();
        for (int i = 0; i < accumulators.size(); i++) {
            Value value = tile.value(fold.updates().get(i), point);
            for (Box test : tests) {
                value = code.select(
                        Comparison.LT, tile.value(test.start()), tile.value(test.end()), value, accumulators.get(i));
            }
            // An accumulator that is another one's update must be read before it is written.
            next.add(accumulators.size() > 1 && accumulators.contains(value) ? code.declare(value, false) : value);
        }
        for (int i = 0; i < accumulators.size(); i++) {
            code.assign(accumulators.get(i), next.get(i));
        }
    }
}
