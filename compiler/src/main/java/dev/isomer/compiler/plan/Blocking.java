package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.InputArray;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The loops of a stage within one block, and what they cost. From the outside in they are: the axes that the tile does
 * not span; runs of {@code width} columns; stretches of {@code depth} steps of the outermost fold; then rows and tiles of
 * columns, in either order.
 *
 * @param width 0 where the columns are not cut
 * @param depth 0 where the fold is not cut
 */
record Blocking(Profile stage, RegisterTile tile, long width, long depth, boolean rowsOutside) {
    /** The rows of an operand that one sweep reads side by side. More would evict each other where their pitch is round. */
    static final long SWEEP = 8;

    /**
     * What surrounds a stage's block.
     *
     * @param outer the box of a worker's run of consecutive blocks
     * @param scratch the bytes of the block's stages together
     * @param operands the bytes of the kernel's operands together
     * @param run whether the block is one run of equal keys
     */
    @SuppressWarnings("ArrayRecordComponent") // The search makes thousands, and never changes one.
    record Setting(double[] outer, double[] box, double scratch, double operands, Set<Array> inScratch, boolean run) {}

    /** A block's time by term, the bytes that it takes from memory, and those that it needs for a copy and for accumulators. */
    @SuppressWarnings("ArrayRecordComponent") // The search makes thousands, and never changes one.
    record Price(Blocking blocking, double[] terms, double seconds, double memoryBytes, double workspace) {}

    /** Returns the ways to run a box of a stage with one tile. A stage that is not a root may cut its own columns. */
    static List<Blocking> all(Profile stage, RegisterTile tile, double[] box, boolean root, Settings settings) {
        Traffic columns = tile.columns;
        Profile.Scope outer = stage.outermost;
        Fold sweep = stage.nest.stage().sweep();
        if (sweep != null) {
            // A scan down long rows goes along a few of them at a time.
            boolean down = outer != null
                    && sweep.role() == Fold.Role.SCAN
                    && sweep.equals(outer.fold())
                    && tile.across >= 0
                    && box[tile.across] > tile.size(tile.across)
                    && stage.store.step(stage.axisOf(outer), 1) * stage.store.bytes() >= 1024;
            return List.of(new Blocking(stage, tile, 0, down ? SWEEP : 0, true));
        }
        if (columns != null && outer != null && !tile.packs) {
            List<Blocking> paged = paged(stage, tile, columns, outer, box);
            if (!paged.isEmpty()) {
                return paged;
            }
        }
        List<Blocking> all = new ArrayList<>();
        if (columns != null && outer != null && sweeps(stage, tile, columns, outer)) {
            all.add(new Blocking(stage, tile, 0, SWEEP, false));
        }
        if (columns == null
                || outer == null
                || tile.down < 0
                || columns.follows(tile.down)
                || box[tile.down] <= tile.rows) {
            long period = columns == null ? 0 : columns.period(tile.across);
            all.addFirst(new Blocking(
                    stage, tile, root || period < tile.size(tile.across) ? 0 : period, 0, columns == null));
            if (columns != null && outer != null && skips(stage, tile, columns, outer, box)) {
                all.add(new Blocking(stage, tile, 0, 1, false));
            }
            return all;
        }
        List<Long> depths = new ArrayList<>(List.of(0L));
        double terms = stage.extents[stage.axisOf(Objects.requireNonNull(stage.hottest))];
        boolean movable = stage.body.inner().size() == 1
                && Objects.requireNonNull(outer.fold()).step() == 1;
        for (long steps : new long[] {256, 1024}) {
            long depth = Math.max(1, outer.inner().isEmpty() ? steps : steps / 256);
            boolean known = stage.axes.get(stage.axisOf(outer)).knownExtent() >= 0;
            if (movable && (terms > steps * 1.1 || (!known && tile.packs && steps > 256))) {
                depths.add(depth);
                // Only a call can tell how long the fold is, so a copy for all of it could be of any size.
                depths.removeIf(any -> any == 0 && !known && tile.packs);
            }
        }
        long width = root || !tile.packs ? 0 : Math.max(64, tile.size(tile.across));
        for (long depth : depths) {
            all.add(new Blocking(stage, tile, width, depth, true));
            all.add(new Blocking(stage, tile, width, depth, false));
        }
        return all;
    }

    /** Where the columns lie in pages, returns the loops that finish with one page, or one block of the fold, before the next. */
    private static List<Blocking> paged(
            Profile stage, RegisterTile tile, Traffic columns, Profile.Scope outer, double[] box) {
        long page = columns.period(tile.across);
        if (columns.pagedAlong(tile.across) && page >= tile.size(tile.across)) {
            return List.of(new Blocking(stage, tile, box[tile.across] > page ? page : 0, 0, false));
        }
        Profile.Scope hottest = Objects.requireNonNull(stage.hottest);
        boolean shared =
                IntStream.range(0, stage.own).anyMatch(axis -> tile.spans(axis) && box[axis] > tile.size(axis));
        // Where a loaded value says where a block starts, its pages cannot be foreseen.
        boolean blocks = stage.body.inner().size() == 1
                && !outer.equals(hottest)
                && Objects.requireNonNull(outer.fold()).step() == 1
                && Objects.requireNonNull(hottest.fold()).from().structural();
        return shared && blocks && columns.pagedAlong(stage.axisOf(hottest))
                ? List.of(new Blocking(stage, tile, 0, 1, false))
                : List.of();
    }

    /** Returns whether the fold steps from one long row of an input to the next, so that it could sweep along a few at a time. */
    private static boolean sweeps(Profile stage, RegisterTile tile, Traffic columns, Profile.Scope outer) {
        return !tile.packs
                && columns.single
                && columns.array instanceof InputArray
                && outer.inner().isEmpty()
                && stage.body.inner().size() == 1
                && Objects.requireNonNull(outer.fold()).step() == 1
                && outer.fold().from().free().isEmpty()
                && outer.trips() > SWEEP
                && columns.step(tile.across, tile.size(tile.across)) == 1
                && columns.step(stage.axisOf(outer), 1) * columns.bytes() >= 1024;
    }

    /** Returns whether the tile reads only part of each row of an input, in blocks of rows. All tiles can then share a block. */
    private static boolean skips(Profile stage, RegisterTile tile, Traffic columns, Profile.Scope outer, double[] box) {
        return columns.array instanceof InputArray
                && !outer.inner().isEmpty()
                && outer.trips() > 1
                && stage.body.inner().size() == 1
                && Objects.requireNonNull(outer.fold()).step() == 1
                && box[tile.across] > tile.size(tile.across)
                && columns.period(tile.across) == 0
                && columns.step(tile.across, tile.size(tile.across)) == 1;
    }

    /** Returns the box under each loop in turn, from a run of blocks down to one tile. */
    double[][] boxes(Setting setting) {
        double[] run = setting.box().clone();
        for (int axis = 0; axis < stage.own; axis++) {
            run[axis] = tile.spans(axis) ? run[axis] : 1;
        }
        if (width > 0) {
            run[tile.across] = Math.min(run[tile.across], (double) width);
        }
        double[] stretch = run.clone();
        if (depth > 0) {
            Profile.Scope outer = Objects.requireNonNull(stage.outermost);
            double share = Math.min(1, (double) depth / Math.max(1, outer.trips()));
            for (int axis = stage.own; axis < stretch.length; axis++) {
                stretch[axis] = Math.ceil(stretch[axis] * share);
            }
        }
        double[] strip = stretch.clone();
        double[] one = stretch.clone();
        for (int axis = 0; axis < stage.own; axis++) {
            one[axis] = Math.min(one[axis], tile.size(axis));
            strip[axis] = (axis == tile.across) != rowsOutside ? one[axis] : strip[axis];
        }
        return new double[][] {setting.outer(), setting.box(), run, stretch, strip, one};
    }

    /** Returns the price of the arithmetic alone. */
    Price arithmetic(double[] box, Settings settings) {
        double[] cycles = new double[2];
        tile.addCycles(box, cycles);
        double[] terms = new double[Term.COUNT];
        terms[Term.MULTIPLY_ADDS.slot] = cycles[0] * settings.cycle();
        terms[Term.ACTIVATION.slot] = cycles[1] * settings.cycle();
        return new Price(
                this,
                terms,
                (cycles[0] + cycles[1]) * settings.cycle(),
                0,
                depth == 0 ? 0 : stage.outputs(box) * stage.accumulatorBytes());
    }

    Price price(Setting setting, Settings settings) {
        return new Pricing(this, setting, settings).price();
    }

    /** Returns whether the next block of the columns is fetched while this one is in use. That pays where it is used few times. */
    boolean looksAhead(double[] box) {
        Traffic source = Objects.requireNonNull(tile.columns);
        if (!source.structural || !(source.array instanceof InputArray) || box[tile.down] * tile.besides > 128) {
            return false;
        }
        double[] stretch = boxes(new Setting(box, box, 0, 0, Set.of(), false))[Pricing.STRETCH];
        Traffic.Footprint next = source.footprint(stretch);
        // It waits in the second-level cache, beside the copy in use.
        return next.run() >= 4096 && next.bytes() <= 256 << 10;
    }
}
