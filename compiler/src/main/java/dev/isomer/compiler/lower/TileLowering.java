package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Emits a stage's register tile. Where an axis may have less left than a whole tile, a remainder loop of smaller tiles
 * stands beside it: one masked vector at a time, or fewer rows. In scratch, vectors may overlap instead.
 */
final class TileLowering {
    /** A fold with loops outside the tile, and where its accumulators wait between their steps. */
    record Paused(Fold fold, String axis, List<Storage> saved) {}

    /** Says that along one axis the tile is known to be whole, or known to be short. */
    record Fit(String axis, boolean whole) {}

    private final Unit unit;
    private final Nest nest;
    private final Emitter code;
    private final Position position;
    private final @Nullable Paused paused;
    private final @Nullable Fit fit;
    private final @Nullable FoldPacks packs;

    /** The axes that the tile has points along, and those that a scan, a scatter or a ranking goes through within it. */
    private final List<AxisNode> axes;

    private final List<AxisNode> swept;

    TileLowering(
            Unit unit,
            Nest nest,
            Emitter code,
            Position position,
            @Nullable Paused paused,
            @Nullable Fit fit,
            @Nullable FoldPacks packs) {
        this.packs = packs;
        this.unit = unit;
        this.nest = nest;
        this.code = code;
        this.position = position;
        this.paused = paused;
        this.fit = fit;
        this.axes = new ArrayList<>(nest.stage().axes());
        this.swept = nest.stage().swept().stream()
                .filter(axis -> nest.stage().scans(axis) || unit.schedule().tabulates(nest))
                .toList();
        axes.removeAll(swept);
        // Vectors change fastest, so that a row's broadcast operand is dead before the next row's is loaded.
        axes.sort((a, b) -> Boolean.compare(finest(a).width() > 0, finest(b).width() > 0));
    }

    private Loop finest(AxisNode axis) {
        return nest.parts(axis.name()).getLast();
    }

    void emit() {
        cover(List.of(), null);
    }

    /**
     * Emits the tiles of all a block's threads, with no branch that they could take differently. In a block at the edge, points
     * past the end repeat the last one.
     *
     * @param unopened the loops that are left: those of the threads, and those that a tile covers
     */
    void emitAbreast(Team team, List<Loop> unopened) {
        Position own = position;
        Position furthest = position;
        for (Loop loop : unopened) {
            own = own.open(loop, loop.onThreads() ? team.id(loop) : Index.ZERO);
            furthest = furthest.open(loop, loop.onThreads() ? team.size(loop).plus(-1) : Index.ZERO);
        }
        List<List<Index>> whole = new ArrayList<>();
        List<List<Index>> clamped = new ArrayList<>();
        Index spare = Index.ZERO;
        Index shortest = Index.ONE;
        for (AxisNode axis : axes) {
            Box block = position.rest(axis.name());
            int copies = position.copies(finest(axis));
            Index first = own.rest(axis.name()).start();
            whole.add(IntStream.range(0, copies).mapToObj(first::plus).toList());
            clamped.add(whole.getLast().stream()
                    .map(index -> index.min(block.end().plus(-1)))
                    .toList());
            spare = spare.min(
                    block.end().minus(furthest.rest(axis.name()).start()).plus(-copies));
            shortest = shortest.min(block.length());
        }
        Index least = shortest;
        code.branch(
                Index.ZERO,
                spare,
                () -> code.isolated(false, () -> evaluate(nest, whole, null)),
                () -> code.when(Index.ONE, least, () -> code.isolated(false, () -> evaluate(nest, clamped, null))));
    }

    /** Chooses the tile's indices along the next axis, given those along the axes before it. */
    private void cover(List<List<Index>> chosen, @Nullable Index lanes) {
        if (chosen.size() == axes.size()) {
            choose(variants(chosen, lanes), unit.machine().outlinesTiles(), chosen, lanes);
            return;
        }
        Loop loop = finest(axes.get(chosen.size()));
        Index start = position.rest(loop.axis()).start();
        int width = position.lanes(loop);
        long size = position.stride(loop);
        Index room = position.room(loop);
        Runnable whole = () -> take(chosen, start, position.copies(loop), width, Index.of(width), null);
        Runnable rest =
                () -> code.isolated(true, () -> remainder(chosen, loop, start, room.min(Index.of(size - 1)), room));
        if (Bounds.multipleOf(room, size) || new Fit(loop.axis(), true).equals(fit)) {
            whole.run();
        } else if (room.isConstant() && room.constant() < size && room.constant() % width == 0) {
            take(chosen, start, (int) room.constant() / width, width, Index.of(width), null);
        } else if (width > 1 && Remainders.mayStartEarly(unit, nest, axes.get(chosen.size()))) {
            Index before = start.minus(position.region(loop.axis()).start());
            Index missing = Index.of(size).minus(room).max(Index.ZERO);
            code.branch(
                    missing,
                    before.min(Index.of(Remainders.overlap(size, width))),
                    () -> take(chosen, start.minus(missing), position.copies(loop), width, Index.of(width), null),
                    rest);
        } else if (width > 1 && size == 2L * width && !nest.folds().isEmpty() && Remainders.mayRepeat(unit, nest)) {
            Runnable pair = () -> code.isolated(true, () -> overlappingPair(chosen, start, width, room));
            code.branch(Index.of(size), room, whole, () -> code.branch(Index.of(width + 1), room, pair, rest));
        } else if (new Fit(loop.axis(), false).equals(fit)) {
            rest.run();
        } else {
            code.branch(Index.of(size), room, whole, rest);
        }
    }

    private void remainder(List<List<Index>> chosen, Loop loop, Index start, Index length, Index room) {
        int width = position.lanes(loop);
        int size = width > 1 ? width : shortRows(loop);
        boolean even = Bounds.multipleOf(room, size);
        code.loop(loop.name(), Index.ZERO, length.ceilDiv(size), false, List.of(), counter -> {
            Index done = counter.times(size);
            Index left = even ? Index.of(size) : length.minus(done).min(Index.of(size));
            // Rows past the end repeat the last one, and store the same values again.
            Index last = width > 1 || even ? null : start.plus(length).plus(-1);
            take(chosen, start.plus(done), size / width, width, left, last);
        });
    }

    /** Emits a short tile of two vectors as one that starts with it and one that ends with it, so that neither is masked. */
    private void overlappingPair(List<List<Index>> chosen, Index start, int width, Index room) {
        Index first = start.plus(lane(width));
        Index shift = code.let(room.plus(-width).min(Index.of(width)).max(Index.ZERO));
        List<List<Index>> more = new ArrayList<>(chosen);
        more.add(List.of(first, first.plus(shift)));
        cover(more, Index.of(width));
    }

    private Index lane(int width) {
        return Index.of(new Var(unit.names().next(), "lane", Var.Kind.LANE, -1, 0, width - 1));
    }

    private int shortRows(Loop rows) {
        if (unit.schedule().variant().inPlace()) {
            // A repeated row would read what its twin has just stored.
            return 1;
        }
        int beside = 1;
        for (AxisNode axis : axes) {
            beside *= finest(axis).equals(rows) ? 1 : position.copies(finest(axis));
        }
        return nest.folds().isEmpty()
                ? Math.ceilDiv(position.copies(rows), 2)
                : Remainders.rows(position.copies(rows), beside);
    }

    private void take(List<List<Index>> chosen, Index start, int copies, int width, Index lanes, @Nullable Index last) {
        Index lane = width == 1 ? Index.ZERO : lane(width);
        List<Index> indices = new ArrayList<>();
        for (int copy = 0; copy < copies; copy++) {
            Index index = start.plus((long) copy * width).plus(lane);
            indices.add(last == null || copy == 0 ? index : index.min(last));
        }
        List<List<Index>> more = new ArrayList<>(chosen);
        more.add(indices);
        cover(more, width == 1 ? null : lanes);
    }

    private List<Borders.Variant> variants(List<List<Index>> chosen, @Nullable Index lanes) {
        if (lanes == null || !unit.peelsBorders()) {
            return List.of();
        }
        Map<Node, Box> tile = new HashMap<>();
        for (int i = 0; i < axes.size(); i++) {
            Index last = Lanes.at(chosen.get(i).getLast(), lanes.plus(-1));
            tile.put(axes.get(i), new Box(Lanes.at(chosen.get(i).getFirst(), Index.ZERO), last.plus(1)));
        }
        swept.forEach(axis -> tile.put(axis, position.rest(axis.name())));
        // The short tile of a stage that is computed whole is at its border.
        return Borders.of(unit, nest, axes.getLast(), tile, lanes.isConstant() || nest.host() != null);
    }

    /** Emits the tile as the first of these variants that suits it, or else as it is written. */
    private void choose(
            List<Borders.Variant> variants, boolean outlined, List<List<Index>> chosen, @Nullable Index lanes) {
        if (variants.isEmpty()) {
            code.isolated(outlined, () -> evaluate(nest, chosen, lanes));
            return;
        }
        Borders.Variant first = variants.getFirst();
        code.branch(
                Index.ZERO,
                first.slack(),
                () -> code.isolated(outlined, () -> evaluate(first.nest(), chosen, lanes)),
                // A block keeps the border's index arithmetic from moving out to where the interior would pay for it.
                () -> {
                    if (nest.folds().isEmpty() && chosen.stream().anyMatch(indices -> indices.size() > 1)) {
                        code.isolated(true, () -> pointByPoint(chosen, List.of(), lanes));
                    } else {
                        choose(variants.subList(1, variants.size()), true, chosen, lanes);
                    }
                });
    }

    /**
     * Emits a tile at a border as loops over its vectors. Most of them lie in the interior, and the long code for the
     * others is there just once.
     *
     * @param taken the index along each of the first axes
     */
    private void pointByPoint(List<List<Index>> tile, List<List<Index>> taken, @Nullable Index lanes) {
        if (taken.size() == axes.size()) {
            choose(variants(taken, lanes), unit.machine().outlinesTiles(), taken, lanes);
            return;
        }
        List<Index> indices = tile.get(taken.size());
        Loop loop = finest(axes.get(taken.size()));
        int width = position.lanes(loop);
        code.loop(loop.name(), Index.ZERO, Index.of(indices.size()), false, List.of(), counter -> {
            Index index = indices.getFirst().plus(counter.times(width));
            List<List<Index>> more = new ArrayList<>(taken);
            more.add(List.of(width > 1 ? index : index.min(indices.getLast())));
            pointByPoint(tile, more, lanes);
        });
    }

    private void evaluate(Nest variant, List<List<Index>> chosen, @Nullable Index lanes) {
        List<Point> points = List.of(new Point(null));
        // Where a register holds a row's operands for several steps, the rows change fastest, so that a vector dies at
        // once.
        boolean byLane = unit.machine().multipliesByLane()
                && !nest.folds().isEmpty()
                && nest.stage().sweep() == null;
        for (int turn = 0; turn < axes.size(); turn++) {
            int i = byLane ? (turn + axes.size() - 1) % axes.size() : turn;
            List<Point> wider = new ArrayList<>();
            for (Point point : points) {
                for (Index index : chosen.get(i)) {
                    wider.add(new Point(point).bind(axes.get(i), index));
                }
            }
            points = wider;
        }
        Expressions tile = new Expressions(unit, variant, code, lanes, packs);
        Stores stores = new Stores(tile);
        Fold sweep = nest.stage().sweep();
        if (sweep != null && sweep.role() == Fold.Role.SCAN) {
            scan(tile, points, sweep);
        } else if (sweep != null && !swept.isEmpty() && sweep.scatters()) {
            new ScatterLowering(tile, sweep, position).emit(points);
        } else if (sweep != null && sweep.role() == Fold.Role.RANKING) {
            points.forEach(point -> new RankingLowering(tile, sweep, position).emit(point));
        } else if (paused == null) {
            stores.fetchAhead(points);
            stores.finish(points);
        } else {
            resume(tile, points, paused);
        }
    }

    /** Runs one stretch of a scan, and stores each step's outputs. If the scan has loops outside, it goes on from the last. */
    private void scan(Expressions tile, List<Point> points, Fold fold) {
        Box stretch = position.rest(fold.axis().name());
        List<Fold> constant = Fold.within(List.of(nest.stage().value()));
        constant.removeIf(other -> other.free().contains(fold.axis()));
        FoldLowering.runAll(tile, constant, points);
        FoldLowering lowering = new FoldLowering(tile, fold);
        Waiting waiting = new Waiting();
        for (Point point : points) {
            Point first = new Point(point).bind(fold.axis(), Index.ZERO);
            waiting.add(tile, first, lowering.begin(first, stretch));
        }
        code.when(Index.ONE, stretch.start(), waiting::load);
        lowering.scan(stretch, new Stores(tile)::finish);
        waiting.store();
    }

    /** The accumulators of a paused fold, each with the place where it waits. */
    private final class Waiting {
        private final List<Value> accumulators = new ArrayList<>();
        private final List<Access> places = new ArrayList<>();

        void add(Expressions tile, Point point, List<Value> own) {
            List<Index> place = new ArrayList<>();
            for (AxisNode axis : nest.stage().axes()) {
                Index index = (Index) point.meaning(axis);
                // A fold that is the same in all lanes waits in the place of the first.
                place.add(own.getFirst().vector() ? index : Lanes.at(index, Index.ZERO));
            }
            for (int i = 0; paused != null && i < own.size(); i++) {
                accumulators.add(own.get(i));
                places.add(paused.saved().get(i).at(place, tile.lanes()));
            }
        }

        void load() {
            for (int i = 0; i < places.size(); i++) {
                code.assign(accumulators.get(i), code.load(places.get(i)));
            }
        }

        void store() {
            for (int i = 0; i < places.size(); i++) {
                code.add(new Stmt.Store(places.get(i), accumulators.get(i)));
            }
        }
    }

    /** Runs one stretch of a paused fold. The last stretch finishes the stage; the others save the accumulators. */
    private void resume(Expressions tile, List<Point> points, Paused state) {
        Fold fold = state.fold();
        Box stretch = position.rest(state.axis());
        code.when(
                position.region(state.axis()).end(),
                stretch.end(),
                () -> new Stores(tile)
                        .fetchAhead(points.stream().map(Point::new).toList()));
        FoldLowering.runAll(tile, fold.before(), points);
        FoldLowering lowering = new FoldLowering(tile, fold);
        Waiting waiting = new Waiting();
        for (Point point : points) {
            List<Value> own = lowering.begin(point, lowering.range(point).within(stretch));
            point.finish(fold, own);
            waiting.add(tile, point, own);
        }
        code.when(Index.ONE, stretch.start(), waiting::load);
        lowering.run();
        code.branch(
                position.region(state.axis()).end(),
                stretch.end(),
                () -> new Stores(tile).finish(points.stream().map(Point::new).toList()),
                waiting::store);
    }
}
