package dev.isomer.compiler.plan;

import static dev.isomer.compiler.CostConstants.Name.L1_BYTES;
import static dev.isomer.compiler.CostConstants.Name.L2_BANDWIDTH;
import static dev.isomer.compiler.CostConstants.Name.L2_BYTES;
import static dev.isomer.compiler.CostConstants.Name.L3_BANDWIDTH;
import static dev.isomer.compiler.CostConstants.Name.L3_BYTES;
import static dev.isomer.compiler.CostConstants.Name.MEMORY_BANDWIDTH;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.plan.Traffic.Footprint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * The loops of a stage within one block, and what they cost. From the outside in they are: the axes that the tile does
 * not span; runs of {@code width} columns; stretches of {@code depth} steps of the outermost fold; then rows and tiles of
 * columns, in either order.
 *
 * <p>A cache keeps what consecutive iterations of a loop share if one iteration's memory fits in it. So the bytes that
 * pass into it are those under the innermost loop whose whole run does not fit, once for each such run.
 *
 * @param width 0 where the columns are not cut
 * @param depth 0 where the fold is not cut
 */
record Blocking(Profile stage, RegisterTile tile, long width, long depth, boolean rowsOutside) {
    /** Caches are not fully associative, and hold code and stacks too. */
    private static final double USABLE = 0.75;

    /** The share of a wait for data that still shows when arithmetic runs beside it. */
    private static final double EXPOSED = 0.3;

    private static final int BLOCK = 1;

    /**
     * What surrounds a stage's block.
     *
     * @param outer the box of a worker's run of consecutive blocks
     * @param scratch the bytes of the block's stages together
     * @param operands the bytes of the kernel's operands together
     */
    @SuppressWarnings("ArrayRecordComponent") // The search makes thousands, and never changes one.
    record Setting(double[] outer, double[] box, double scratch, double operands, Set<Array> inScratch) {}

    /** A block's time by term, the bytes that it takes from memory, and those that it needs for a copy and for accumulators. */
    @SuppressWarnings("ArrayRecordComponent") // The search makes thousands, and never changes one.
    record Price(Blocking blocking, double[] terms, double seconds, double memoryBytes, double workspace) {}

    /** Returns the ways to run a box of a stage with one tile. A stage that is not a root may cut its own columns. */
    static List<Blocking> all(Profile stage, RegisterTile tile, double[] box, boolean root, Settings settings) {
        Traffic columns = tile.columns;
        Profile.Scope outer = stage.outermost;
        if (columns == null
                || outer == null
                || tile.down < 0
                || columns.follows(tile.down)
                || box[tile.down] <= tile.rows) {
            long period = columns == null ? 0 : columns.period(tile.across);
            return List.of(new Blocking(
                    stage, tile, root || period < tile.size(tile.across) ? 0 : period, 0, columns == null));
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
        List<Blocking> all = new ArrayList<>();
        for (long depth : depths) {
            all.add(new Blocking(stage, tile, width, depth, true));
            all.add(new Blocking(stage, tile, width, depth, false));
        }
        return all;
    }

    /** Returns the box under each loop in turn, from a run of blocks down to one tile. */
    private double[][] boxes(Setting setting) {
        double[] run = setting.box().clone();
        for (int axis = 0; axis < stage.own; axis++) {
            run[axis] = axis == tile.across || axis == tile.down || axis == tile.beside ? run[axis] : 1;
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
                depth == 0 ? 0 : stage.outputs(box) * Float.BYTES);
    }

    Price price(Setting setting, Settings settings) {
        double[][] boxes = boxes(setting);
        double[] runs = new double[boxes.length];
        List<Traffic> all = new ArrayList<>(stage.loads);
        all.add(stage.store);
        Footprint[][] under = new Footprint[boxes.length][all.size()];
        for (int level = 0; level < boxes.length; level++) {
            double folded = level < 3 || depth == 0
                    ? 1
                    : Math.ceil(Objects.requireNonNull(stage.outermost).trips() / (double) depth);
            runs[level] = stage.outputs(setting.box()) / stage.outputs(boxes[level]) * Math.max(1, folded);
            for (int i = 0; i < all.size(); i++) {
                under[level][i] = level > 0 && Arrays.equals(boxes[level], boxes[level - 1])
                        ? under[level - 1][i]
                        : all.get(i).footprint(boxes[level]);
            }
        }
        double[] terms = new double[Term.COUNT];
        double[] cycles = new double[2];
        tile.addCycles(setting.box(), cycles);
        boolean pauses = runs[3] > runs[2];
        double waiting = depth == 0 ? 0 : stage.outputs(boxes[2]) * Float.BYTES;
        cycles[0] += pauses
                ? (runs[5] - runs[5] * runs[2] / runs[3]) * (30 + 2.0 * tile.vectors * tile.rows * tile.besides)
                : 0;
        terms[Term.MULTIPLY_ADDS.slot] = cycles[0] * settings.cycle();
        boolean copies = stage.hottest == null
                && !stage.nest.prefix().isEmpty()
                && stage.loads.size() == 1
                && stage.loads.getFirst().array instanceof InputArray;
        terms[(copies ? Term.PACKING : Term.ACTIVATION).slot] = cycles[1] * settings.cycle();

        CostConstants costs = settings.costs();
        double copy = 0;
        double stalled = 0;
        double cold = 0;
        Traffic source = tile.columns;
        int packed = tile.packs ? all.indexOf(tile.columns) : -1;
        boolean far = setting.operands() > costs.get(L3_BYTES) * USABLE;
        if (packed >= 0) {
            for (int level = 3; level < boxes.length; level++) {
                double elements =
                        boxes[level][tile.across] * boxes[level][stage.axisOf(Objects.requireNonNull(stage.hottest))];
                copy = level == 3 ? elements * Float.BYTES : copy;
                stalled = level == 3 ? under[level][packed].effort() * runs[3] : stalled;
                under[level][packed] = new Footprint(1, elements * Float.BYTES, 0);
            }
            boolean near = setting.operands() < costs.get(L2_BYTES);
            double wait = stalled
                    / costs.get(near ? L2_BANDWIDTH : far ? MEMORY_BANDWIDTH : L3_BANDWIDTH)
                    * (looksAhead(setting.box()) ? 0.5 : 1);
            wait += copy > costs.get(L2_BYTES) * USABLE ? 2 * copy * runs[3] / costs.get(L3_BANDWIDTH) : 0;
            terms[Term.WEIGHT_REORDER.slot] =
                    copy / Float.BYTES * runs[3] * tile.packingCycles() * settings.cycle() + wait;
        } else if (source != null
                && source.array instanceof InputArray
                && tile.down >= 0
                && setting.box()[tile.down] > tile.rows
                && setting.operands() > costs.get(L2_BYTES)) {
            // The first row of tiles meets all of it cold, and has too little arithmetic to hide that.
            cold = under[3][all.indexOf(source)].effort()
                    * runs[3]
                    / costs.get(far ? MEMORY_BANDWIDTH : L3_BANDWIDTH)
                    * (1 - EXPOSED);
        }

        double[] bytes = new double[3];
        double[] capacities = {costs.get(L1_BYTES), costs.get(L2_BYTES), costs.get(L3_BYTES) / settings.workers()};
        for (int cache = 0; cache < bytes.length; cache++) {
            long way = (long) (cache == 2 ? 1 : capacities[cache] / 8);
            int level = boxes.length - 1;
            while (level > 0
                    && room(under[level], way) + (level <= BLOCK ? setting.scratch() + copy : 0)
                            <= capacities[cache] * USABLE) {
                level--;
            }
            boolean warm = level == 0
                    && setting.operands() / (cache == 2 ? settings.workers() : 1) <= capacities[cache] * USABLE;
            for (int i = 0; i < all.size() && !warm && (cache < 2 || far); i++) {
                boolean kept = setting.inScratch().contains(all.get(i).array)
                        && setting.scratch() <= capacities[cache] * USABLE;
                double effort = under[level][i].effort();
                // The source of a copy is paid for above, and only the copy itself can be read again.
                boolean paid = i == packed && level <= 3 && copy <= capacities[cache] * USABLE;
                double again =
                        i == all.size() - 1 && level <= 2 && pauses && waiting + copy > capacities[cache] * USABLE
                                ? runs[3] / runs[2]
                                : 1;
                bytes[cache] +=
                        kept || paid ? 0 : effort * runs[level] * again * (i == all.size() - 1 && cache > 0 ? 2 : 1);
            }
        }
        double[] waits = {
            bytes[0] / costs.get(L2_BANDWIDTH),
            Math.max(0, bytes[1] - bytes[2]) / costs.get(L3_BANDWIDTH),
            bytes[2] / costs.get(MEMORY_BANDWIDTH)
        };
        double arithmetic = (cycles[0] + cycles[1]) * settings.cycle();
        double beyond = waits[1] + waits[2];
        double shown = Math.max(beyond - arithmetic * (1 - EXPOSED), beyond * EXPOSED);
        terms[Term.L2.slot] = Math.max(waits[0] - arithmetic - shown, 0) + Math.min(waits[0], arithmetic) * EXPOSED / 3;
        terms[Term.L3.slot] = beyond == 0 ? 0 : shown * waits[1] / beyond;
        terms[Term.MEMORY.slot] = beyond == 0 ? 0 : shown * waits[2] / beyond;
        terms[(far ? Term.MEMORY : Term.L3).slot] += cold;
        double seconds = 0;
        for (double term : terms) {
            seconds += term;
        }
        return new Price(this, terms, seconds, bytes[2] + (far ? stalled : 0), copy + waiting);
    }

    private static double room(Footprint[] footprints, long way) {
        double room = 0;
        for (Footprint footprint : footprints) {
            room += footprint.room(way);
        }
        return room;
    }

    /** Returns whether the next copy's source is fetched while this one is in use. That pays where it is used few times. */
    boolean looksAhead(double[] box) {
        Traffic source = Objects.requireNonNull(tile.columns);
        if (!source.structural || !(source.array instanceof InputArray) || box[tile.down] * tile.besides > 128) {
            return false;
        }
        double[] stretch = boxes(new Setting(box, box, 0, 0, Set.of()))[3];
        return source.footprint(stretch).run() >= 4096;
    }
}
