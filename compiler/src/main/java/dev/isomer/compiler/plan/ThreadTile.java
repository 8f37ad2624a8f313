package dev.isomer.compiler.plan;

import dev.isomer.compiler.ir.Machine;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/**
 * How a GPU's block covers a stage: {@code wide × high} threads, each with {@code columns × rows} outputs in registers.
 *
 * @param across the axis along which neighbouring threads lie, so that their loads are coalesced; -1 for a scalar
 * @param down the second axis, or -1
 * @param staged whether the operands of a product pass through shared memory
 */
record ThreadTile(Profile stage, int across, int down, int wide, int high, int columns, int rows, boolean staged) {
    /** The threads that load together. */
    static final int WARP = 32;

    /** The steps of a product that one tile in shared memory serves. */
    static final int DEPTH = 16;

    private static final int THREADS = 256;
    private static final int SHARING_ROWS = 4;

    /** With fewer outputs than this, large blocks would leave most multiprocessors idle. */
    private static final double FEW_OUTPUTS = 1 << 15;

    /** Returns the ways to cover a stage that is computed whole. */
    static List<ThreadTile> all(Profile stage, Machine machine) {
        if (stage.recurrence != null) {
            return List.of(hosting(stage, -1, machine));
        }
        int across = across(stage);
        int sharing = sharing(stage, across);
        int down = sharing;
        for (int axis = 0; sharing < 0 && axis < stage.own; axis++) {
            down = axis != across && stage.extents[axis] > 1 ? axis : down;
        }
        int threads = Math.min(stage.outputs(stage.extents) < FEW_OUTPUTS ? 2 * WARP : THREADS, machine.threads());
        List<ThreadTile> tiles = new ArrayList<>(List.of(direct(stage, across, down, threads, 1)));
        if (sharing >= 0) {
            tiles.add(direct(stage, across, down, threads, SHARING_ROWS));
        }
        for (int side = 4; side <= 8 && sharing >= 0 && machine.threads() >= THREADS; side *= 2) {
            ThreadTile tile = new ThreadTile(stage, across, down, 16, 16, side, side, true);
            if (!tile.operands().isEmpty() && Math.min(stage.extents[across], stage.extents[down]) >= 8 * side) {
                tiles.add(tile);
            }
        }
        return tiles;
    }

    /** Returns the tile of a stage whose blocks also compute its other stages, for a few indices of {@code down}. */
    static ThreadTile hosting(Profile stage, int down, Machine machine) {
        int across = across(stage);
        int threads = Math.min(THREADS, machine.threads());
        int rows = down >= 0 && sharing(stage, across) == down ? covering(stage.extents[down], SHARING_ROWS) : 1;
        int high =
                down < 0 ? 1 : covering(stage.extents[down] / rows, Math.max(1, threads / WARP / (rows > 1 ? 2 : 1)));
        // The other stages may have work for threads that this one leaves idle.
        return new ThreadTile(stage, across, down, threads / high, high, 1, rows, false);
    }

    private static ThreadTile direct(Profile stage, int across, int down, int threads, int mostRows) {
        int rows = down < 0 ? 1 : covering(stage.extents[down], mostRows);
        int wide = across < 0 ? 1 : covering(stage.extents[across], threads);
        return new ThreadTile(
                stage,
                across,
                down,
                wide,
                down < 0 ? 1 : covering(stage.extents[down] / rows, threads / wide),
                1,
                rows,
                false);
    }

    /** Returns the least power of two that covers an extent, up to a limit. */
    private static int covering(double extent, int most) {
        int size = 1;
        while (size < extent && 2 * size <= most) {
            size *= 2;
        }
        return size;
    }

    /** Returns the axis along which most of the busiest loads, and the store, are consecutive. */
    static int across(Profile stage) {
        int best = -1;
        double most = 0;
        for (int axis = 0; axis < stage.own; axis++) {
            double votes = stage.store.step(axis, WARP) == 1 ? 1.5 : 0.1;
            for (Profile.Operation operation : (stage.hottest == null ? stage.body : stage.hottest).operations()) {
                Traffic load = operation.from();
                votes += load != null && load.step(axis, WARP) == 1 ? (stage.hottest == null ? 1 : 2) : 0;
            }
            votes *= Math.min(stage.extents[axis], WARP);
            if (votes >= most && axis != stage.steps) {
                best = axis;
                most = votes;
            }
        }
        return best;
    }

    /** Returns the longest axis whose indices all read the same columns of an operand, or -1. */
    static int sharing(Profile stage, int across) {
        Traffic columns = RegisterTile.columns(stage, across);
        int best = -1;
        for (int axis = 0; columns != null && axis < stage.own; axis++) {
            best = axis != across
                            && axis != stage.steps
                            && !columns.follows(axis)
                            && stage.extents[axis] > (best < 0 ? 1 : stage.extents[best])
                    ? axis
                    : best;
        }
        return best;
    }

    /** Returns the two operands of a product of floats, the rows' and then the columns'; or none if the stage is not one. */
    List<Traffic> operands() {
        Profile.Scope hottest = stage.hottest;
        if (hottest == null || stage.dots || hottest.trips() < DEPTH / 2.0) {
            return List.of();
        }
        List<Traffic> loads = hottest.operations().stream()
                .map(Profile.Operation::from)
                .filter(Objects::nonNull)
                .distinct()
                .sorted(Comparator.comparing(load -> load.follows(across)))
                .toList();
        boolean product = loads.size() == 2
                && loads.stream()
                        .allMatch(load -> load.single
                                && load.structural
                                && load.follows(stage.axisOf(hottest))
                                && load.follows(across) != load.follows(down))
                && loads.getFirst().follows(down)
                && loads.getLast().follows(across);
        return product ? loads : List.of();
    }

    /** Returns how many indices of an axis a block covers at once. */
    int size(int axis) {
        return axis == across ? wide * columns : axis == down ? high * rows : 1;
    }

    int threads() {
        return wide * high;
    }

    double blocks() {
        double blocks = 1;
        for (int axis = 0; axis < stage.own; axis++) {
            blocks *= Math.ceil(stage.extents[axis] / size(axis));
        }
        return blocks;
    }

    @Override
    public String toString() {
        return "registers " + stage.nest.stage() + "[" + rows + "x" + columns + "] in each of " + high + "x" + wide
                + " threads" + (staged ? ", operands in shared memory" : "");
    }
}
