package dev.isomer.compiler.plan;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.schedule.Nests;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Chooses the prefetches of a stage with a fold, once its loops are in place. */
final class Fetching {
    /** How far ahead of a stream its lines are fetched. */
    private static final long STREAM_BYTES = 4096;

    /** The same for each of a dot's planes. They share the cache misses that a core can have under way. */
    private static final long PLANE_BYTES = 512;

    /** The same for each of the panels that a tile spans. */
    private static final long PANEL_BYTES = 1024;

    /** Rows this far apart fill few sets of the first-level cache, so every tile takes them from the second. */
    private static final long FAR_ROW_BYTES = 256;

    /** The steps of a fold that cover a wait for the second-level cache. */
    private static final int NEAR_STEPS = 8;

    /** The same for a row that a table chooses, which may come from memory. */
    private static final int GATHER_STEPS = 16;

    /** With more tiles or blocks of rows than this, the wait for what they share is a small part of the work. */
    private static final int FEW = 4;

    /**
     * The names of a stage's loops.
     *
     * @param outer that of the outermost fold
     * @param fold that of the hottest
     * @param periods the one over that fold's runs between two quotients of its index, such as pages
     * @param rows the one over tiles of rows, if there is just one
     * @param columns the one over tiles of columns
     * @param host the innermost that is outside those two
     */
    record Names(
            String outer,
            String fold,
            @Nullable String periods,
            @Nullable String rows,
            String columns,
            @Nullable String host) {}

    private final Blocking blocking;
    private final Profile stage;
    private final RegisterTile tile;
    private final Traffic source;
    private final double[] box;
    private final Names names;
    private final Settings settings;

    /** @param source the tile's columns, or their twin, for which only what is its own is fetched */
    Fetching(Blocking blocking, Traffic source, double[] box, Names names, Settings settings) {
        this.blocking = blocking;
        this.stage = blocking.stage();
        this.tile = blocking.tile();
        this.source = source;
        this.box = box;
        this.names = names;
        this.settings = settings;
    }

    /** @param copyLoop where the columns are packed, the copy's loop along the fold */
    Nests addTo(Nests loops, @Nullable String copyLoop) {
        if (!settings.emitsCode()) {
            return loops;
        } else if (stage.dots && !tile.packs) {
            return isTwin() ? loops : planes(loops);
        }
        int fold = stage.axisOf(Objects.requireNonNull(stage.hottest));
        if (tile.readsPages()) {
            return pages(loops, source.pagedAlong(fold));
        } else if (source.gathersRowsAlong(fold) && contiguous(source) && copyLoop == null) {
            return loops.prefetch(source.array.name(), names.fold(), GATHER_STEPS);
        }
        Nests fetched = !streams(source) ? loops : copyLoop != null ? copied(loops, copyLoop) : inPlace(loops);
        Traffic rows = rows();
        boolean many = !isTwin() && rows != null && blocking.rowsOutside() && box[tile.down] > FEW * tile.rows;
        return many && rows != null && names.rows() != null
                ? fetched.prefetch(rows.array.name(), names.rows(), 1)
                : fetched;
    }

    /** No hardware foresees the next page. All the tiles that share a page, or a stretch of pages, help to fetch the next. */
    private Nests pages(Nests loops, boolean alongFold) {
        String loop = alongFold && blocking.depth() == 0 ? names.periods() : names.host();
        return loop == null ? loops : loops.prefetch(source.array.name(), loop, 1);
    }

    private boolean isTwin() {
        return source.equals(tile.twin);
    }

    private long foldStep(Traffic load) {
        return load.step(stage.axisOf(Objects.requireNonNull(stage.hottest)), 1);
    }

    private boolean streams(Traffic load) {
        return load.array instanceof InputArray
                && foldStep(load) != Traffic.UNEVEN
                && load.footprint(stage.extents).bytes() > settings.costs().get(CostConstants.Name.L2_BYTES) / 4;
    }

    /** Returns the input whose rows the tile broadcasts, if their pitch is compiled in: else their addresses take too many registers. */
    private @Nullable Traffic rows() {
        for (Traffic load : stage.loads) {
            if (tile.down >= 0
                    && load.follows(tile.down)
                    && !load.follows(tile.across)
                    && load.single
                    && load.pitched()
                    && foldStep(load) == 1
                    && streams(load)) {
                return load;
            }
        }
        return null;
    }

    /**
     * Prefetches every input that the vectors stream along the outermost fold, unless many rows share the wait. A run may be far
     * shorter than most, and dots of one instruction outrun even the second-level cache.
     */
    private Nests planes(Nests given) {
        if (!stage.dotsAtOnce() && stage.runs == null && tile.down >= 0 && box[tile.down] > FEW * tile.rows) {
            return given;
        }
        Nests loops = given;
        for (Traffic load : stage.loads) {
            long step = load.step(stage.axisOf(Objects.requireNonNull(stage.outermost)), 1);
            if (load.array instanceof InputArray && step > 0 && contiguous(load)) {
                loops = loops.prefetch(
                        load.array.name(),
                        names.outer(),
                        Math.clamp(Math.ceilDiv(PLANE_BYTES, step * load.bytes()), 1, 64));
            }
        }
        return loops;
    }

    private boolean contiguous(Traffic load) {
        return load.step(tile.across, settings.lanes()) == 1;
    }

    private long stepBytes() {
        return Math.max(1, Math.abs(foldStep(source))) * source.bytes();
    }

    private int stepsAhead() {
        long period = source.period(tile.across);
        return !tile.packs && period > 0 && tile.size(tile.across) > period
                ? Math.clamp(PANEL_BYTES / stepBytes(), 4, 64)
                : Math.clamp(STREAM_BYTES / stepBytes(), 16, 64);
    }

    private Nests copied(Nests loops, String copyLoop) {
        if (names.host() != null && blocking.looksAhead(box)) {
            return loops.prefetch(source.array.name(), names.host(), 1);
        }
        return contiguous(source) ? loops.prefetch(source.array.name(), copyLoop, stepsAhead()) : loops;
    }

    private Nests inPlace(Nests loops) {
        String name = source.array.name();
        boolean reused = tile.down >= 0 && box[tile.down] > tile.rows;
        if (blocking.depth() == Blocking.SWEEP && Objects.equals(stage.hottest, stage.outermost)) {
            // The hardware follows a few long rows better by itself.
            return loops;
        } else if (tile.transposesAlongFold()) {
            return loops.prefetch(name, names.columns(), 1);
        } else if (!contiguous(source) || (!reused && blocking.depth() > 0)) {
            return loops;
        } else if (!reused || names.host() == null || blocking.depth() > 0 || !blocking.looksAhead(box)) {
            return reused && blocking.rowsOutside() ? loops : loops.prefetch(name, names.fold(), stepsAhead());
        }
        Nests near = stepBytes() >= FAR_ROW_BYTES
                ? loops.prefetch(name, names.fold(), NEAR_STEPS)
                : blocking.rowsOutside() ? loops : loops.prefetch(name, names.fold(), stepsAhead());
        // Where the next block most often has the same columns, it is its rows that are new.
        Traffic rows = !blocking.rowsOutside() && stage.extents[tile.down] > FEW * box[tile.down] ? rows() : null;
        return rows != null && isTwin()
                ? near
                : near.prefetch(rows != null ? rows.array.name() : name, names.host(), 1);
    }
}
