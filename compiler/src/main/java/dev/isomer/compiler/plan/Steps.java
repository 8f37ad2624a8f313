package dev.isomer.compiler.plan;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes the planner's choices as the steps of a loop schedule. */
final class Steps {
    /** How far ahead of a stream its lines are fetched. */
    private static final long PREFETCH_BYTES = 4096;

    /** The same for each of several streams. They share the cache misses that a core can have under way. */
    private static final long PLANE_BYTES = 512;

    /** The same for each of the panels that a tile spans. */
    private static final long PANEL_BYTES = 1024;

    private final Settings settings;
    private Nests loops;

    private Steps(Nests plain, Settings settings) {
        this.loops = plain;
        this.settings = settings;
    }

    static Nests of(Nests plain, List<Blocks> phases, Settings settings) {
        Steps steps = new Steps(plain, settings);
        for (Blocks phase : phases) {
            String host = null;
            for (int i = 0; i < phase.stages().size(); i++) {
                Blocking blocking = phase.stages().get(i);
                if (i > 0 && host != null) {
                    steps.loops =
                            steps.loops.computeAt(blocking.stage().nest.stage().name(), host);
                }
                String innermost = steps.stage(blocking, phase.boxes().get(i), i == 0 ? phase.sizes() : null);
                host = i == 0 ? innermost : host;
            }
        }
        return steps.loops;
    }

    /** Returns the root's axes as their block loops are nested: the hinted ones first, and rows inside columns. */
    static List<Integer> blockOrder(Profile root, RegisterTile tile, Settings settings) {
        List<Integer> order = new ArrayList<>();
        for (int axis = 0; axis < root.own; axis++) {
            order.add(axis);
        }
        if (tile.columns != null && tile.down >= 0 && tile.down < tile.across && !tile.columns.follows(tile.down)) {
            Collections.swap(order, tile.down, tile.across);
        }
        List<String> hinted = settings.parallel();
        order.sort(Comparator.comparingInt(
                axis -> Math.floorMod(hinted.indexOf(root.axes.get(axis).name()), hinted.size() + 1)));
        return order;
    }

    /** Schedules one stage, and returns its innermost block loop, if it has one. Only a root has block sizes. */
    private @Nullable String stage(Blocking blocking, double[] box, long @Nullable [] sizes) {
        Profile stage = blocking.stage();
        RegisterTile tile = blocking.tile();
        String prefix = stage.nest.prefix();
        String[] names = new String[stage.own];
        Arrays.setAll(names, axis -> prefix + stage.axes.get(axis).name());
        List<String> order = new ArrayList<>();
        String parallel = null;
        for (int axis : sizes == null ? List.<Integer>of() : blockOrder(stage, tile, settings)) {
            long size = Objects.requireNonNull(sizes)[axis];
            boolean hinted = prefix.isEmpty()
                    && settings.parallel().contains(stage.axes.get(axis).name());
            if (size == 1 && axis != tile.across) {
                order.add(names[axis]);
            } else if (size > 0 || hinted) {
                order.add(cut(names, axis, size > 0 ? size : (long) stage.extents[axis]));
            } else {
                continue;
            }
            parallel = hinted || ((settings.parallel().isEmpty() || !prefix.isEmpty()) && settings.workers() > 1)
                    ? order.getLast()
                    : parallel;
        }
        String block = order.isEmpty() ? null : order.getLast();
        for (int axis = 0; axis < stage.own; axis++) {
            if (axis != tile.across && axis != tile.down && axis != tile.beside && !order.contains(names[axis])) {
                order.add(names[axis]);
            }
        }
        if (blocking.width() > 0) {
            order.add(cut(names, tile.across, blocking.width()));
        }
        String fold = stage.hottest == null ? "" : foldLoop(stage, stage.hottest);
        String outer = stage.outermost == null ? "" : foldLoop(stage, stage.outermost);
        if (blocking.depth() > 0) {
            loops = loops.tile(outer, blocking.depth());
            order.add(outer + "_tile");
            fold = fold.equals(outer) ? fold + "_lane" : fold;
        }
        String host = order.isEmpty() ? null : order.getLast();
        List<String> rows = new ArrayList<>();
        for (int axis : new int[] {tile.beside, tile.down}) {
            if (axis >= 0 && !order.contains(names[axis])) {
                rows.add(names[axis]);
                loops = tile.size(axis) > 1 ? loops.unroll(names[axis], tile.size(axis)) : loops;
            }
        }
        String columns = tile.across < 0 ? null : cut(names, tile.across, tile.size(tile.across));
        order.addAll(blocking.rowsOutside() ? rows : List.of());
        if (columns != null) {
            order.add(columns);
        }
        order.addAll(blocking.rowsOutside() ? List.of() : rows);
        if (columns != null) {
            order.add(names[tile.across]);
            loops = loops.vectorize(names[tile.across], settings.lanes());
        }
        if (blocking.depth() > 0) {
            order.add(outer + "_lane");
        }
        loops = order.size() > 1 ? loops.reorder(order.toArray(new String[0])) : loops;
        loops = parallel == null ? loops : loops.parallel(parallel);
        for (StageArray inlined : stage.inlined) {
            loops = loops.computeAt(inlined.name(), columns != null ? order.get(order.size() - 2) : order.getLast());
        }
        if (stage.hottest != null) {
            fold(blocking, box, fold, columns, tile.across < 0 ? null : names[tile.across], host);
        }
        return block;
    }

    private String cut(String[] names, int axis, long size) {
        String name = names[axis];
        loops = loops.tile(name, size);
        names[axis] = name + "_lane";
        return name + "_tile";
    }

    /** Prefetches every input that the vectors stream along the outermost fold, unless many rows share the wait. */
    private void planes(Blocking blocking, double[] box) {
        Profile stage = blocking.stage();
        RegisterTile tile = blocking.tile();
        Profile.Scope outer = Objects.requireNonNull(stage.outermost);
        if (!settings.emitsCode() || (tile.down >= 0 && box[tile.down] > 4 * tile.rows)) {
            return;
        }
        for (Traffic load : stage.loads) {
            long step = load.step(stage.axisOf(outer), 1);
            if (load.array instanceof InputArray && step > 0 && load.step(tile.across, settings.lanes()) == 1) {
                String loop = foldLoop(stage, outer) + (blocking.depth() > 0 ? "_lane" : "");
                loops = loops.prefetch(
                        load.array.name(), loop, Math.clamp(Math.ceilDiv(PLANE_BYTES, step * load.bytes()), 1, 64));
            }
        }
    }

    private static String foldLoop(Profile stage, Profile.Scope scope) {
        return stage.nest.prefix() + stage.nest.axisName(Objects.requireNonNull(scope.fold()));
    }

    private void fold(
            Blocking blocking,
            double[] box,
            String whole,
            @Nullable String columns,
            @Nullable String lane,
            @Nullable String host) {
        RegisterTile tile = blocking.tile();
        Profile stage = blocking.stage();
        Traffic source = tile.columns;
        String fold = whole;
        if (!tile.packs
                && tile.period() >= 64
                && Objects.requireNonNull(Objects.requireNonNull(stage.hottest).fold())
                                .step()
                        == 1) {
            // The quotient then changes in the outer part alone.
            loops = loops.tile(fold, tile.period());
            fold += "_lane";
        }
        loops = tile.unroll() > 1 ? loops.unroll(fold, tile.unroll()) : loops;
        if (source == null || columns == null || lane == null) {
            return;
        }
        if (stage.dots && !tile.packs) {
            planes(blocking, box);
            return;
        }
        String name = source.array.name();
        long step = source.step(stage.axisOf(Objects.requireNonNull(stage.hottest)), 1);
        boolean streams = settings.emitsCode()
                && source.array instanceof InputArray
                && step != Traffic.UNEVEN
                && source.footprint(stage.extents).bytes() > settings.costs().get(CostConstants.Name.L2_BYTES) / 4;
        boolean contiguous = source.step(tile.across, settings.lanes()) == 1;
        long period = source.period(tile.across);
        long stepBytes = Math.max(1, Math.abs(step)) * source.bytes();
        int ahead = !tile.packs && period > 0 && tile.size(tile.across) > period
                ? Math.clamp(PANEL_BYTES / stepBytes, 4, 64)
                : Math.clamp(PREFETCH_BYTES / stepBytes, 16, 64);
        if (tile.packs) {
            String prefix = stage.nest.prefix();
            String copy = prefix.replace('.', '_') + name + "_packed";
            loops = loops.pack(name, columns, fold, lane);
            loops = host == null ? loops : loops.computeAt(copy, host);
            if (streams && host != null && blocking.looksAhead(box)) {
                loops = loops.prefetch(name, host, 1);
            } else if (streams && contiguous) {
                loops = loops.prefetch(name, copy + "." + fold.substring(prefix.length()), ahead);
            }
        } else if (blocking.depth() == Blocking.SWEEP && stage.hottest.equals(stage.outermost)) {
            // The hardware follows a few long rows better by itself.
            return;
        } else if (streams && tile.transposesAlongFold()) {
            loops = loops.prefetch(name, columns, 1);
        } else if (streams && contiguous) {
            boolean reused = tile.down >= 0 && box[tile.down] > tile.rows;
            loops = reused && blocking.rowsOutside() ? loops : loops.prefetch(name, fold, ahead);
            if (reused && host != null && blocking.depth() == 0 && blocking.looksAhead(box)) {
                loops = loops.prefetch(name, host, 1);
            }
        }
    }
}
