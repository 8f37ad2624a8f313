package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import org.jspecify.annotations.Nullable;

/**
 * One loop of a stage: a part of an axis, whose index is the sum of its parts' counters times their steps.
 *
 * @param id see {@link dev.isomer.compiler.LoopAxis#id}; -1 until the step that makes the loop is complete
 * @param axis the name of the axis within its stage
 * @param path a digit for each cut that made this part, 0 for the outer side, so that paths sort by significance
 * @param extent the most iterations that it takes, or -1 if only a call can tell
 * @param unroll the unroll factor, or 0
 * @param width the vector width, or 0
 */
public record Loop(
        int id,
        String name,
        String axis,
        boolean fold,
        String path,
        long step,
        long extent,
        int unroll,
        int width,
        boolean parallel,
        @Nullable GridAxis grid) {
    private static final int MOST_VECTORS_AT_ONCE = 8;

    /** Returns the one loop of an axis that has not been cut. */
    public static Loop whole(String name, String axis, boolean fold, long extent) {
        return new Loop(-1, name, axis, fold, "", 1, extent, 0, 0, false, null);
    }

    Loop part(String suffix, char side, long partStep, long partExtent) {
        return new Loop(-1, name + suffix, axis, fold, path + side, partStep, partExtent, 0, 0, false, null);
    }

    Loop unrolled(int factor) {
        return new Loop(id, name, axis, fold, path, step, extent, factor, width, parallel, grid);
    }

    Loop vectorized(int lanes) {
        return new Loop(id, name, axis, fold, path, step, extent, unroll, lanes, parallel, grid);
    }

    Loop parallel(boolean divided) {
        return new Loop(id, name, axis, fold, path, step, extent, unroll, width, divided, grid);
    }

    Loop bound(GridAxis target) {
        return new Loop(id, name, axis, fold, path, step, extent, unroll, width, parallel || target.isBlock(), target);
    }

    Loop numbered(int number) {
        return new Loop(number, name, axis, fold, path, step, extent, unroll, width, parallel, grid);
    }

    /** Returns whether this is the least significant part of its axis, the only one that can join the tile. */
    public boolean finest() {
        return path.indexOf('0') < 0;
    }

    /** Returns how many vectors or scalars this loop gives to the register tile. */
    public int copies() {
        if (!finest()) {
            return 1;
        }
        if (unroll == 0 && width > 0 && !parallel && extent / width <= MOST_VECTORS_AT_ONCE) {
            return (int) Math.max(1, extent / width);
        }
        return Math.max(1, unroll);
    }

    /** Returns whether the register tile covers the whole loop. */
    public boolean absorbed() {
        return !fold && extent >= 0 && extent <= (long) copies() * Math.max(1, width);
    }

    /** Returns whether it takes its iterations one at a time, in order. */
    boolean plain() {
        return width == 0 && unroll == 0 && !parallel && grid == null;
    }

    /** Returns whether it is bound to the threads of a block. */
    public boolean onThreads() {
        return grid != null && !grid.isBlock();
    }
}
