package dev.isomer.compiler.plan;

import static dev.isomer.compiler.CostConstants.Name.L1_BYTES;
import static dev.isomer.compiler.CostConstants.Name.L2_BANDWIDTH;
import static dev.isomer.compiler.CostConstants.Name.L2_BYTES;
import static dev.isomer.compiler.CostConstants.Name.L3_BANDWIDTH;
import static dev.isomer.compiler.CostConstants.Name.L3_BYTES;
import static dev.isomer.compiler.CostConstants.Name.MEMORY_BANDWIDTH;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.plan.Traffic.Footprint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Prices one block of one stage.
 *
 * <p>A cache keeps what consecutive iterations of a loop share if one iteration's memory fits in it. So the bytes that
 * pass into it are those under the innermost loop whose whole run does not fit, once for each such run.
 */
final class Pricing {
    // Positions in Blocking.boxes.
    private static final int BLOCK = 1;
    private static final int COLUMNS = 2;
    static final int STRETCH = 3;
    private static final int TILE = 5;

    /** Caches are not fully associative, and hold code and stacks too. */
    static final double USABLE = 0.75;

    /** The share of a wait for data that still shows when arithmetic runs beside it. */
    private static final double EXPOSED = 0.3;

    // The lines that the start of a run costs, from each level.
    private static final double L2_RESTART = 0.3;
    private static final double L3_RESTART = 5;
    private static final double MEMORY_RESTART = 12;

    private final Blocking blocking;
    private final Profile stage;
    private final RegisterTile tile;
    private final Blocking.Setting setting;
    private final Settings settings;
    private final CostConstants costs;
    private final double[][] boxes;

    /** How many times each box is run in one block. */
    private final double[] runs;

    /** The loads, then the store. */
    private final List<Traffic> all;

    private final Footprint[][] under;
    private final double[] terms = new double[Term.COUNT];

    /** The share of the operands that the shared cache has lost since the last run. */
    private final double far;

    private final boolean pauses;
    private final double waitingBytes;
    private double copyBytes;
    private double memoryBytes;

    Pricing(Blocking blocking, Blocking.Setting setting, Settings settings) {
        this.blocking = blocking;
        this.setting = setting;
        this.settings = settings;
        stage = blocking.stage();
        tile = blocking.tile();
        costs = settings.costs();
        boxes = blocking.boxes(setting);
        runs = new double[boxes.length];
        all = new ArrayList<>(stage.loads);
        all.add(stage.store);
        under = new Footprint[boxes.length][all.size()];
        double stretches = blocking.depth() == 0
                ? 1
                : Math.ceil(Objects.requireNonNull(stage.outermost).trips() / (double) blocking.depth());
        for (int level = 0; level < boxes.length; level++) {
            runs[level] = stage.outputs(setting.box())
                    / stage.outputs(boxes[level])
                    * (level < STRETCH ? 1 : Math.max(1, stretches));
            boolean same = level > 0 && Arrays.equals(boxes[level], boxes[level - 1]);
            for (int i = 0; i < all.size(); i++) {
                under[level][i] = same ? under[level - 1][i] : all.get(i).footprint(boxes[level]);
            }
        }
        far = Math.clamp(setting.operands() / costs.get(L3_BYTES) - 0.9, 0, 1);
        pauses = stretches > 1;
        waitingBytes = blocking.depth() == 0 ? 0 : stage.outputs(boxes[COLUMNS]) * stage.accumulatorBytes();
    }

    Blocking.Price price() {
        double arithmetic = arithmetic();
        Traffic source = tile.columns;
        if (source != null) {
            fetch(source);
        }
        waits(arithmetic);
        if (setting.run() && stage.hottest == null) {
            startCold();
        }
        double seconds = 0;
        for (double term : terms) {
            seconds += term;
        }
        return new Blocking.Price(blocking, terms, seconds, memoryBytes, copyBytes + waitingBytes);
    }

    private double arithmetic() {
        double[] cycles = new double[2];
        double[] row = setting.box().clone();
        if (tile.across >= 0 && row[tile.across] % tile.size(tile.across) == 0) {
            // Blocks of whole tiles share the cost of the short tile at the end of their row.
            row[tile.across] = stage.extents[tile.across];
        }
        tile.addCycles(row, cycles);
        cycles[0] *= stage.outputs(setting.box()) / stage.outputs(row);
        cycles[1] *= stage.outputs(setting.box()) / stage.outputs(row);
        double resumptions = runs[TILE] - runs[TILE] * runs[COLUMNS] / runs[STRETCH];
        cycles[0] += resumptions * (30 + 2.0 * tile.vectors * tile.rows * tile.besides);
        boolean copies = stage.hottest == null
                && !stage.nest.prefix().isEmpty()
                && stage.loads.size() == 1
                && stage.loads.getFirst().array instanceof InputArray;
        terms[Term.MULTIPLY_ADDS.slot] = cycles[0] * settings.cycle();
        terms[(copies ? Term.PACKING : Term.ACTIVATION).slot] = cycles[1] * settings.cycle();
        return (cycles[0] + cycles[1]) * settings.cycle();
    }

    /** Prices the first reading of the operand that many rows share. A copy then stands in for it in the inner loops. */
    private void fetch(Traffic source) {
        int position = all.indexOf(source);
        Footprint cold = under[STRETCH][position];
        boolean near = setting.operands() < costs.get(L2_BYTES);
        double cached = near
                ? cold.effort(L2_RESTART) / costs.get(L2_BANDWIDTH)
                : cold.effort(L3_RESTART) / costs.get(L3_BANDWIDTH);
        double lost = tile.readsPages() ? 1 : far;
        double wait = runs[STRETCH]
                * (cached * (1 - lost) + cold.effort(MEMORY_RESTART) / costs.get(MEMORY_BANDWIDTH) * lost);
        if (tile.packs) {
            int bytes = Math.max(Float.BYTES, source.bytes());
            int fold = stage.axisOf(Objects.requireNonNull(stage.hottest));
            for (int level = STRETCH; level < boxes.length; level++) {
                under[level][position] = new Footprint(1, boxes[level][tile.across] * boxes[level][fold] * bytes, 0);
            }
            copyBytes = under[STRETCH][position].run();
            double copied = copyBytes * runs[STRETCH];
            double spilled = copyBytes > costs.get(L2_BYTES) * USABLE ? 2 * copied / costs.get(L3_BANDWIDTH) : 0;
            terms[Term.WEIGHT_REORDER.slot] = copied / Float.BYTES * tile.packingCycles() * settings.cycle()
                    + wait * (1 - hidden(source))
                    + spilled;
            memoryBytes += far * cold.bytes() * runs[STRETCH];
        } else if (!near
                && !tile.readsPages()
                && source.array instanceof InputArray
                && tile.down >= 0
                && setting.box()[tile.down] > tile.rows) {
            // The first row of tiles meets all of it cold, and has too little arithmetic to hide that.
            // Only with the rows inside is it prefetched.
            terms[(far > 0.5 ? Term.MEMORY : Term.L3).slot] = wait * (1 - EXPOSED) * (blocking.rowsOutside() ? 1 : 0.5);
        }
    }

    /** Each run selects other memory. A stage with no fold prefetches none of it, and reads it at about half a stream's rate. */
    private void startCold() {
        for (int i = 0; i < stage.loads.size(); i++) {
            if (stage.loads.get(i).array instanceof InputArray) {
                terms[Term.MEMORY.slot] += under[BLOCK][i].bytes() / costs.get(MEMORY_BANDWIDTH);
            }
        }
    }

    /** Returns the share of a copy's wait that looking ahead hides. Four steps of a tile fetch one line. */
    private double hidden(Traffic source) {
        double lines = 4.0 * tile.size(tile.across) * source.bytes() / Traffic.LINE;
        return blocking.looksAhead(setting.box()) ? 0.5 * Math.min(1, setting.box()[tile.down] / tile.rows / lines) : 0;
    }

    private void waits(double arithmetic) {
        double l2 = bytesInto(costs.get(L1_BYTES), 1, false, L2_RESTART) / costs.get(L2_BANDWIDTH);
        double fromMemory =
                far > 0 ? far * bytesInto(costs.get(L3_BYTES), settings.workers(), true, MEMORY_RESTART) : 0;
        double l3 =
                Math.max(0, bytesInto(costs.get(L2_BYTES), 1, true, L3_RESTART) - fromMemory) / costs.get(L3_BANDWIDTH);
        double beyond = Math.max(l3 + fromMemory / costs.get(MEMORY_BANDWIDTH), pagesWait());
        double shown = Math.max(beyond - arithmetic * (1 - EXPOSED), beyond * EXPOSED);
        if (stage.hottest == null) {
            // Without a fold to run ahead in, nothing hides the wait at the start of a run.
            double streamed = bytesInto(costs.get(L2_BYTES), 1, true, 0);
            shown = Math.max(
                    shown,
                    beyond * (1 - (1 - EXPOSED) * streamed / Math.max(1, fromMemory + l3 * costs.get(L3_BANDWIDTH))));
        }
        terms[Term.L2.slot] = Math.max(l2 - arithmetic - shown, 0) + Math.min(l2, arithmetic) * EXPOSED / 5;
        terms[Term.L3.slot] += beyond == 0 ? 0 : shown * l3 / beyond;
        terms[Term.MEMORY.slot] += beyond == 0 ? 0 : shown * (1 - l3 / beyond);
        memoryBytes += fromMemory;
    }

    /** Pages are a few out of a large pool, so each block that reads one takes it from memory. */
    private double pagesWait() {
        return tile.readsPages() && !tile.packs
                ? under[BLOCK][all.indexOf(tile.columns)].bytes() / costs.get(MEMORY_BANDWIDTH)
                : 0;
    }

    /** Returns the bytes that pass into a cache which so many workers share. An outer one pays for writing back too. */
    private double bytesInto(double size, int sharers, boolean outer, double restart) {
        double usable = size / sharers * USABLE;
        // The shared cache hashes its sets, so no pitch is round to it.
        long way = size == costs.get(L3_BYTES) ? 1 : (long) (size / 8);
        int level = boxes.length - 1;
        while (level > 0 && room(level, way) + (level <= BLOCK ? setting.scratch() + copyBytes : 0) <= usable) {
            level--;
        }
        if (level == 0 && setting.operands() <= size * USABLE) {
            return 0;
        }
        double bytes = 0;
        for (int i = 0; i < all.size(); i++) {
            Traffic traffic = all.get(i);
            boolean kept = setting.inScratch().contains(traffic.array) && setting.scratch() <= usable;
            boolean fetched = tile.packs && traffic.equals(tile.columns) && level <= STRETCH && copyBytes <= usable;
            boolean stores = traffic.equals(stage.store);
            double again = stores && level <= COLUMNS && pauses && waitingBytes + copyBytes > usable
                    ? runs[STRETCH] / runs[COLUMNS]
                    : 1;
            // Consecutive blocks may make whole rows, but each reads only its own part of them.
            Footprint read = under[Math.max(level, BLOCK)][i];
            // A long fold over distant rows leaves each after one tile's width.
            boolean strips = traffic.equals(tile.columns)
                    && under[TILE][i].runs() > 2 * Blocking.SWEEP
                    && under[TILE][i].pitch() >= 1024;
            double effort = under[level][i].bytes() * (strips ? under[TILE][i] : read).slowness(restart);
            bytes += kept || fetched ? 0 : effort * runs[level] * again * (stores && outer ? 2 : 1);
        }
        return bytes;
    }

    private double room(int level, long way) {
        double room = 0;
        for (Footprint footprint : under[level]) {
            room += footprint.room(way);
        }
        return room;
    }
}
