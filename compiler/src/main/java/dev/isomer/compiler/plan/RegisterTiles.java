package dev.isomer.compiler.plan;

import static dev.isomer.compiler.plan.RegisterTile.varies;

import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lower.AccumulatedDot;
import dev.isomer.compiler.plan.Profile.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Lists the register tiles that are worth pricing for a stage. */
final class RegisterTiles {
    /** More rows than this have more pointers than there are integer registers. */
    private static final int MOST_ROWS = 6;

    /** Rows of a matrix whose pitch is compiled in share one pointer. Up to so many then pass over streamed weights just once. */
    private static final int MOST_PITCHED_ROWS = 8;

    /** The same where multiplications take lanes. Such machines have twice the integer registers. */
    private static final int MOST_LANE_ROWS = 8;

    /** Dots take their words faster than the second-level cache can bring them, unless so many rows share each. */
    private static final int LEAST_DOT_ROWS = 3;

    /** A dot's partial sums push the fold's accumulators out to memory. With more, that costs more than their shared loads save. */
    private static final int MOST_DOT_SUMS = 16;

    /** In bytecode, two rows of a step with more operations than this would not fit in one method. */
    private static final int MOST_PAIRED_OPERATIONS = 64;

    /** The columns of a tile that spans panels. */
    private static final int MOST_SPANNED = 64;

    /** Of a stage's axes, so many of the last are tried as the one that vectors run along. */
    private static final int AXES_TRIED = 3;

    private static final int MOST_SHARING = 16;
    private static final int STENCIL_ROWS = 4;

    /** The rows that share a vector which is assembled lane by lane. */
    private static final int GATHER_ROWS = 8;

    private RegisterTiles() {}

    /** Returns the shapes that the registers allow. */
    static List<RegisterTile> all(Profile stage, Settings settings) {
        List<RegisterTile> tiles = new ArrayList<>();

        for (int across = stage.own - 1, tried = 0; across >= 0 && tried < AXES_TRIED; across--) {
            if ((stage.extents[across] > 1 || across == stage.own - 1) && !varies(stage.untiled, across)) {
                tried++;
                if (stage.hottest == null) {
                    strips(stage, settings, across, tiles);
                } else {
                    products(stage, settings, across, stage.hottest, tiles);
                }
            }
        }
        tiles.add(new RegisterTile(stage, settings, new int[] {-1, -1, -1}, new int[] {1, 1, 1}, false));
        return tiles;
    }

    private static void strips(Profile stage, Settings settings, int across, List<RegisterTile> tiles) {
        int most = !settings.emitsCode() || stage.body.operations().size() > 48 ? 1 : 32 / settings.lanes();
        int vectors = Integer.highestOneBit(
                (int) Math.clamp(stage.extents[across] / settings.lanes(), 1, Math.clamp(most, 1, 4)));
        if (!stage.inlined.isEmpty()
                && across > 0
                && stage.extents[across - 1] >= STENCIL_ROWS
                && settings.emitsCode()) {
            // Neighbouring rows read the same points of an inlined stage, and share them.
            tiles.add(new RegisterTile(
                    stage,
                    settings,
                    new int[] {across, across - 1, -1},
                    new int[] {Math.min(vectors, 2), STENCIL_ROWS, 1},
                    false));
            return;
        }
        tiles.add(new RegisterTile(stage, settings, new int[] {across, -1, -1}, new int[] {vectors, 1, 1}, false));
        // A long expression holds too many of the shared values to keep those of more rows in registers.
        int rows = stage.body.operations().size() > 48 ? 2 : STENCIL_ROWS;
        if (settings.emitsCode()
                && across > 0
                && !varies(stage.untiled, across - 1)
                && stage.extents[across - 1] >= rows
                && stage.loads.stream()
                        .anyMatch(load -> load.distinctShare(across - 1, rows) < 1
                                // The rows of a state's update share what the step has for each column.
                                || (stage.recurrence != null && load.follows(across) && !load.follows(across - 1)))) {
            int[] axes = {across, across - 1, -1};
            tiles.add(new RegisterTile(stage, settings, axes, new int[] {Math.min(vectors, 2), rows, 1}, false));
        }
        for (Traffic load : settings.emitsCode() ? stage.loads : List.<Traffic>of()) {
            for (int down = 0; down < stage.own; down++) {
                if (varies(stage.untiled, down)) {
                    continue;
                }
                int run = 16 / load.bytes();
                long step = load.step(across, settings.lanes());
                if ((step == Traffic.UNEVEN || step > 4)
                        && !load.follows(down)
                        && stage.extents[down] >= GATHER_ROWS
                        && stage.body.operations().size() <= 48) {
                    tiles.add(new RegisterTile(
                            stage, settings, new int[] {across, down, -1}, new int[] {1, GATHER_ROWS, 1}, false));
                }
                if (down != across && load.follows(across) && load.step(down, run) == 1 && stage.extents[down] >= run) {
                    tiles.add(new RegisterTile(
                            stage, settings, new int[] {across, down, -1}, new int[] {1, run, 1}, false));
                }
            }
        }
    }

    private static void products(
            Profile stage, Settings settings, int across, Scope hottest, List<RegisterTile> tiles) {
        Traffic columns = RegisterTile.columns(stage, across);
        int down = -1;
        int beside = -1;
        for (int axis = 0; axis < stage.own; axis++) {
            if (axis != across && stage.extents[axis] > 1 && !varies(stage.untiled, axis)) {
                boolean shares = columns != null && !columns.follows(axis);
                boolean shared = down >= 0 && columns != null && !columns.follows(down);
                beside = shares && shared && stage.axes.get(down).knownExtent() > 0 ? down : shares ? -1 : beside;
                down = shares || !shared ? axis : down;
            }
        }
        boolean reuses = down >= 0 && columns != null && !columns.follows(down);
        // Rows that share nothing only cover latency, and as many streams from memory lose more than that gains.
        down = !reuses && columns != null && columns.array instanceof InputArray ? -1 : down;
        List<Node> accumulators = Objects.requireNonNull(hottest.fold()).carried();
        int carried = accumulators.size();
        long period = columns == null ? 0 : columns.period(across);
        long widest = widest(stage, settings, across, period, reuses);
        boolean onePass = false;
        int registers = settings.target().registers()
                / accumulators.stream()
                        .mapToInt(value -> settings.target().machine().registersFor(value.type()))
                        .max()
                        .orElseThrow();
        // The dots of a point or two are as many calls of the Vector API as HotSpot compiles in one method.
        boolean bytecodeDots = stage.dots && !settings.emitsCode();
        // A tile at a border is slow as a whole, and a core overlaps the short folds of narrow tiles by itself.
        boolean bordered = columns != null
                && columns.clamped
                && columns.slides(across, stage.axisOf(hottest))
                && hottest.equals(stage.outermost)
                && hottest.trips() < Search.LONG_FOLD;
        for (int vectors = 1;
                vectors <= (bytecodeDots ? 1 : bordered ? 2 : 8)
                        && (vectors - 1.0) * settings.lanes() < stage.extents[across];
                vectors *= 2) {
            int most = Math.min(
                    reuses ? MOST_ROWS : Math.min(4, 8 / vectors),
                    (registers - (reuses ? vectors : 1) - 1) / (vectors * carried));
            if (reuses && period > 0 && fewPitchedRows(stage, settings, down)) {
                if ((stage.extents[down] * carried + 1) * vectors < registers) {
                    most = (int) stage.extents[down];
                    onePass = vectors > 1;
                } else if (onePass) {
                    // Memory would idle during a second pass over the panels.
                    break;
                }
            }
            if (reuses && stage.dotsAtOnce()) {
                // One vector loads a word for each product, which pays only where it saves a pass over the weights.
                boolean tall = !gathersRows(stage, down) && (vectors > 1 || stage.extents[down] <= MOST_PITCHED_ROWS);
                most = Math.min(tall ? MOST_PITCHED_ROWS : MOST_ROWS, MOST_DOT_SUMS / vectors);
            }
            if (stage.dots) {
                // A vector has its word, and the two that it is unpacked from.
                AccumulatedDot inPlace = stage.accumulatedDot();
                int run = inPlace == null ? 1 : inPlace.run();
                int operands = ((stage.unpacks ? 3 : 1) * vectors + 2) * run;
                // A few spills cost less than a second pass over the weights.
                boolean squeezes =
                        reuses && stage.dotsAtOnce() && stage.extents[down] <= Math.min(most, registers / vectors - 2);
                most = squeezes ? most : Math.min(most, (registers - operands) / vectors);
                // With one vector, such dots would load a word for each product, and use a part of each line of a
                // panel.
                boolean starves = inPlace != null && inPlace.product() == Intrinsic.MULTIPLY_BYTES && run == 1;
                if (starves
                        && reuses
                        && vectors == 1
                        && Math.min((double) widest, stage.extents[across]) >= 2.0 * settings.lanes()) {
                    continue;
                }
            }
            if (stage.machine.multipliesByLane() && (reuses || stage.dots)) {
                most = Math.min(reuses ? MOST_LANE_ROWS : most, rowsByLane(stage, registers, vectors, carried));
                if (most < 1 && vectors > 1) {
                    break;
                }
            } else if (stage.dots
                    && reuses
                    && stage.extents[down] > 2 * MOST_ROWS
                    && vectors > 1
                    && most < LEAST_DOT_ROWS) {
                break;
            }
            // Rows that share the whole fold need no accumulators of their own.
            most = down >= 0 && !varies(hottest.axes(), down)
                    ? Math.max(MOST_SHARING, Math.min(carried, 2 * MOST_SHARING))
                    : most;
            most = !bytecodeDots ? most : reuses && pairsRows(stage, hottest) ? 2 : 1;
            int besides = beside < 0 ? 1 : Math.max(1, most);
            // A few rows, of which only the call tells the number, would seldom fill their last tile.
            boolean few = beside >= 0 && stage.axes.get(down).knownExtent() < 0 && stage.extents[down] <= 2 * most;
            while (beside >= 0
                    && (stage.extents[beside] % besides != 0 || (!few && Math.max(1, most) % besides != 0))) {
                besides--;
            }
            int tallest = Math.max(1, most / besides);
            double height = down < 0 ? 1 : stage.together(down, stage.extents[down]);
            int rows = down >= 0 && height > 2 * most ? tallest : (int) Math.ceil(height / Math.ceil(height / tallest));
            // One vector that spills is still far faster than its lanes one by one.
            if ((vectors == 1 || vectors * carried <= registers - 2) && (long) vectors * settings.lanes() <= widest) {
                int[] axes = {across, down, beside};
                tiles.add(new RegisterTile(stage, settings, axes, new int[] {vectors, rows, besides}, false));
                if (reuses
                        && columns != null
                        && columns.single
                        && stage.runs == null
                        && stage.nest.stage().sweep() == null
                        && !columns.slides(across, stage.axisOf(hottest))
                        && stage.extents[down] * besides > 6) {
                    tiles.add(new RegisterTile(stage, settings, axes, new int[] {vectors, rows, besides}, true));
                }
                if (rows > 1 && vectors > 1) {
                    tiles.add(new RegisterTile(stage, settings, axes, new int[] {vectors, 1, besides}, false));
                }
            }
        }
    }

    /**
     * Returns whether two rows in bytecode gain by unpacking their words together. The step must then be a short one of dots alone, which
     * takes each word once: whole bytes take two passes.
     */
    private static boolean pairsRows(Profile stage, Scope hottest) {
        return stage.unpacks
                && !hottest.equals(stage.outermost)
                && hottest.operations().size() <= MOST_PAIRED_OPERATIONS
                && hottest.operations().stream()
                        .map(Profile.Operation::dot)
                        .allMatch(dot -> dot == null || KnownBits.wordsInShort(dot) > 0);
    }

    /** Returns whether the rows' addresses are loaded, so that each takes a register. */
    private static boolean gathersRows(Profile stage, int down) {
        return stage.loads.stream().anyMatch(load -> load.follows(down) && !load.structural);
    }

    /** Returns whether a product of floats has so few rows, at so simple addresses, that one tile could take them all. */
    private static boolean fewPitchedRows(Profile stage, Settings settings, int down) {
        return settings.emitsCode()
                && !stage.machine.multipliesByLane()
                && !stage.dots
                && stage.own == 2
                && stage.extents[down] <= MOST_PITCHED_ROWS
                && stage.loads.stream().allMatch(load -> !load.follows(down) || load.pitched());
    }

    /**
     * Returns the rows that fit where each holds a register of its own operands, and the vectors pass through two. No instruction there adds
     * to memory, so a dot's partial sums need registers beside the accumulators.
     */
    private static int rowsByLane(Profile stage, int registers, int vectors, int carried) {
        int passing = !stage.dots ? Math.min(vectors, 2) : stage.unpacks ? 2 * vectors + 3 : 3;
        return (registers - passing)
                / (vectors * (stage.dots && stage.accumulatedDot() == null ? carried + 1 : carried) + 1);
    }

    /** Returns the most columns of a tile whose operand lies in panels of {@code period} columns, or with 0 in none. */
    private static long widest(Profile stage, Settings settings, int across, long period, boolean reuses) {
        if (period == 0) {
            return Long.MAX_VALUE;
        }
        // A lone row reads several panels faster than one, but a dot's planes are several streams already.
        // In bytecode, rows that share a tile are faster within one panel.
        boolean spans =
                reuses ? settings.emitsCode() && !stage.dotsAtOnce() : !stage.dots && period >= settings.lanes();
        boolean enoughTiles = reuses || stage.extents[across] >= 2.0 * MOST_SPANNED * settings.workers();
        return Math.max(period, !spans ? settings.lanes() : enoughTiles ? MOST_SPANNED : MOST_SPANNED / 2);
    }
}
