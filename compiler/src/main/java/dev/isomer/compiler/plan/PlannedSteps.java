package dev.isomer.compiler.plan;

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
final class PlannedSteps {
    private final Settings settings;
    private Nests loops;

    private PlannedSteps(Nests plain, Settings settings) {
        this.loops = plain;
        this.settings = settings;
    }

    static Nests of(Nests plain, List<Blocks> phases, Settings settings) {
        PlannedSteps steps = new PlannedSteps(plain, settings);
        for (Blocks phase : phases) {
            String host = null;
            for (int i = 0; i < phase.stages().size(); i++) {
                Blocking blocking = phase.stages().get(i);
                if (i > 0 && host != null && blocking.stage().recurrence == null) {
                    steps.loops =
                            steps.loops.computeAt(blocking.stage().nest.stage().name(), host);
                }
                String innermost = steps.stage(blocking, phase.boxes().get(i), i == 0 ? phase.sizes() : null);
                host = i == 0 ? innermost : host;
            }
        }
        return steps.loops;
    }

    /** Returns the root's axes as their block loops are nested: the hinted ones first, rows inside columns, and a recurrence's steps last. */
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
        order.sort(Comparator.comparing(axis -> axis == root.steps));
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
        // A lone worker needs blocks too where it may wait long for memory, as the collector runs only between them.
        boolean numbered = settings.workers() > 1 || stage.loads.stream().anyMatch(Traffic::gathersInput);
        for (int axis : sizes == null ? List.<Integer>of() : blockOrder(stage, tile, settings)) {
            long size = Objects.requireNonNull(sizes)[axis];
            boolean hinted = prefix.isEmpty()
                    && settings.parallel().contains(stage.axes.get(axis).name());
            if (size == 1 && axis != tile.across) {
                order.add(names[axis]);
            } else if (size > 0 || hinted || axis == stage.grouped) {
                order.add(cut(names, axis, size > 0 ? size : (long) stage.extents[axis]));
            } else {
                continue;
            }
            parallel =
                    hinted || (axis != stage.steps && (settings.parallel().isEmpty() || !prefix.isEmpty()) && numbered)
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
        if (stage.runs != null && block != null) {
            loops = loops.groupBy(stage.runs.runs().keys().name(), block);
        }
        for (StageArray inlined : stage.inlined) {
            loops = loops.computeAt(inlined.name(), columns != null ? order.get(order.size() - 2) : order.getLast());
        }
        if (stage.hottest == null) {
            return block;
        }
        String whole = fold;
        fold = unroll(blocking, whole);
        if (tile.columns != null && columns != null) {
            Fetching.Names along = new Fetching.Names(
                    outer + (blocking.depth() > 0 ? "_lane" : ""),
                    fold,
                    fold.equals(whole) ? null : whole + "_tile",
                    rows.size() == 1 ? rows.getFirst() : null,
                    columns,
                    host);
            for (Traffic source : tile.twin == null ? List.of(tile.columns) : List.of(tile.columns, tile.twin)) {
                String copyLoop =
                        tile.packs ? pack(source.array.name(), prefix, columns, fold, names[tile.across], host) : null;
                loops = new Fetching(blocking, source, box, along, settings).addTo(loops, copyLoop);
            }
        }
        return block;
    }

    private String cut(String[] names, int axis, long size) {
        String name = names[axis];
        loops = loops.tile(name, size);
        names[axis] = name + "_lane";
        return name + "_tile";
    }

    private static String foldLoop(Profile stage, Profile.Scope scope) {
        return stage.nest.prefix() + stage.nest.axisName(Objects.requireNonNull(scope.fold()));
    }

    /** Unrolls the hottest fold, and returns the name of its innermost loop. */
    private String unroll(Blocking blocking, String whole) {
        RegisterTile tile = blocking.tile();
        Profile stage = blocking.stage();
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
        return fold;
    }

    /** Packs an operand, and returns the copy's loop along the fold. */
    private String pack(String name, String prefix, String columns, String fold, String lane, @Nullable String host) {
        String copy = prefix.replace('.', '_') + name + "_packed";
        loops = loops.pack(name, columns, fold, lane);
        loops = host == null ? loops : loops.computeAt(copy, host);
        return copy + "." + fold.substring(prefix.length());
    }
}
