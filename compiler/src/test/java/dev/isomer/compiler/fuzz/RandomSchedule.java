package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.schedule.KeyRuns;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Builds a legal schedule by trying steps, and keeping those that are not refused. */
final class RandomSchedule {
    private static final int MOST_COPIES = 32;

    private final Choices choices;
    private Nests loops;

    RandomSchedule(Choices choices, Algorithm algorithm) {
        this.choices = choices;
        this.loops = (Nests) LoopSchedule.of(algorithm, LoopLimits.highest());
    }

    Nests build() {
        boolean tiled = choices.oneIn(2);
        for (Nest nest : loops.nests()) {
            for (Nest other : loops.nests()) {
                if (!nest.equals(other)
                        && nest.stage().axes().equals(other.stage().axes())
                        && choices.oneIn(2)) {
                    attempt(() ->
                            loops.computeWith(nest.stage().name(), other.stage().name()));
                }
            }
        }
        for (Nest nest : loops.nests()) {
            for (Loop loop : nest.loops()) {
                if (loop.fold() && choices.oneIn(2)) {
                    attempt(() -> loops.divide(loop.name(), choices.among(1, 1, 3, 20, 100)));
                }
            }
        }
        for (Nest nest : loops.nests().reversed()) {
            String stage = nest.stage().name();
            if (stage.startsWith("shape") || (choices.oneIn(3) && attempt(() -> loops.inline(stage)))) {
                continue;
            }
            if (choices.oneIn(2)) {
                place(stage);
            }
            if (tiled && choices.oneIn(3)) {
                threadTile(stage);
            } else if (tiled) {
                registerTile(stage);
            }
            liftBatch(stage);
            for (int steps = choices.below(tiled ? 2 : 10); steps > 0; steps--) {
                anyStep(stage);
            }
            group(stage);
        }
        return loops;
    }

    private boolean attempt(Supplier<Nests> step) {
        try {
            Nests next = step.get();
            if (next.nests().stream().anyMatch(nest -> nest.layout().isEmpty() && copies(nest) > MOST_COPIES)) {
                return false;
            }
            loops = next;
            return true;
        } catch (IsomerException refused) {
            return false;
        }
    }

    private static long copies(Nest nest) {
        return nest.loops().stream()
                .mapToLong(loop -> loop.fold() ? 1 : Math.max(loop.unroll(), loop.copies()))
                .reduce(1, (a, b) -> a * b);
    }

    private Nest nest(String stage) {
        return loops.nests().stream()
                .filter(nest -> nest.stage().name().equals(stage))
                .findFirst()
                .orElseThrow();
    }

    private static String[] names(List<Loop> list) {
        return list.stream().map(Loop::name).toArray(String[]::new);
    }

    private void anyStep(String stage) {
        List<Loop> own = nest(stage).loops();
        if (own.isEmpty()) {
            return;
        }
        String loop = choices.pick(own).name();
        switch (choices.below(10)) {
            case 0 -> attempt(() -> loops.tile(loop, choices.among(2, 1, 3, 4, 5, 8, 16, 20, 32)));
            case 1 -> attempt(() -> loops.split(loop, choices.among(2, 1, 3, 4, 8, 16)));
            case 2 -> attempt(() -> loops.unroll(loop, choices.among(2, 1, 3, 4)));
            case 3 -> attempt(() -> loops.vectorize(loop, choices.among(4, 1, 2, 3, 8, 16, 32)));
            case 4 -> {
                int width = choices.among(4, 3, 8, 16, 16);
                if (attempt(() -> loops.tile(loop, (long) width * choices.among(1, 2, 3, 9)))) {
                    attempt(() -> loops.vectorize(loop + "_lane", width));
                }
            }
            case 5 ->
                attempt(() -> choices.oneIn(2)
                        ? loops.bind(loop, choices.pick(List.of(GridAxis.values())))
                        : loops.parallel(loop));
            case 6, 7 ->
                attempt(() -> loops.reorder(names(choices.shuffled(own).subList(0, 1 + choices.below(own.size())))));
            case 8 -> pack(stage, false);
            default -> prefetch(stage, loop);
        }
    }

    /** Returns a stage's own loops. Most often it leaves out those that a tile would be refused along, or would slow down. */
    private List<Loop> tileable(String stage) {
        Nest nest = nest(stage);
        List<AxisNode> kept = new ArrayList<>(nest.stage().swept());
        Recurrence recurrence = loops.definition().recurrence(nest.stage());
        if (recurrence != null) {
            kept.add(recurrence.axis());
        }
        if (!kept.isEmpty() && choices.oneIn(5)) {
            kept.clear();
        }
        return nest.loops().stream()
                .filter(loop -> !loop.fold() && !kept.contains(nest.ownAxis(loop.axis())))
                .toList();
    }

    /** Tries to move the loops of a recurrence's independent axes outside its steps. */
    private void liftBatch(String stage) {
        Nest nest = nest(stage);
        Recurrence recurrence = loops.definition().recurrence(nest.stage());
        if (recurrence == null || nest.host() != null) {
            return;
        }
        int lifted = 0;
        for (Loop loop : nest.loops()) {
            if (!loop.fold() && recurrence.independent().contains(nest.ownAxis(loop.axis())) && !choices.oneIn(3)) {
                List<Loop> order = new ArrayList<>(nest(stage).loops());
                order.removeIf(other -> other.name().equals(loop.name()));
                order.add(lifted++, loop);
                attempt(() -> loops.reorder(names(order)));
                if (choices.oneIn(2)) {
                    attempt(() -> loops.parallel(loop.name()));
                }
            }
        }
    }

    /** Schedules a stage as the op library would: rows by vectors, in parallel, with its folds blocked or unrolled. */
    private void registerTile(String stage) {
        List<Loop> all = nest(stage).loops();
        List<Loop> own = tileable(stage);
        if (own.isEmpty()) {
            return;
        }
        List<Loop> order = choices.oneIn(3) ? choices.shuffled(own) : own;
        List<String> outer = new ArrayList<>(List.of(names(order)));
        List<String> lanes = new ArrayList<>();
        int width = choices.among(16, 16, 16, 8);
        int rows = choices.among(1, 2, 3, 4, 6, 7);
        for (int i = Math.max(0, order.size() - 2); i < order.size(); i++) {
            String loop = order.get(i).name();
            boolean last = i == order.size() - 1;
            attempt(() -> loops.tile(loop, last ? width * choices.among(1, 1, 2, 3, 4) : rows));
            attempt(() -> last ? loops.vectorize(loop + "_lane", width) : loops.unroll(loop + "_lane", rows));
            outer.set(i, loop + "_tile");
            lanes.add(loop + "_lane");
        }
        List<String> tiles = choices.shuffled(outer);
        attempt(() ->
                loops.reorder(Stream.concat(tiles.stream(), lanes.stream()).toArray(String[]::new)));
        if (choices.oneIn(2)) {
            attempt(() -> loops.parallel(choices.pick(tiles)));
        }
        for (Loop fold : all.stream().filter(Loop::fold).toList()) {
            String inner = fold.name();
            if (choices.oneIn(3)) {
                boolean cut = !choices.oneIn(3) && attempt(() -> loops.tile(fold.name(), choices.among(4, 7, 16)));
                inner = cut ? inner + "_lane" : inner;
                List<String> moved = new ArrayList<>(tiles);
                moved.add(choices.below(moved.size() + 1), fold.name() + (cut ? "_tile" : ""));
                moved.addAll(lanes);
                attempt(() -> loops.reorder(moved.toArray(String[]::new)));
            }
            String loop = inner;
            if (choices.oneIn(3)) {
                attempt(() -> loops.unroll(loop, choices.among(2, 4, 4, 8)));
            }
            if (choices.oneIn(4)) {
                prefetch(stage, loop);
            }
        }
        for (int packs = choices.below(3); packs > 0; packs--) {
            pack(stage, true);
        }
    }

    /** Schedules a stage as for a GPU: blocks of threads with a few outputs each, and copies at the steps of its folds. */
    private void threadTile(String stage) {
        List<Loop> all = nest(stage).loops();
        List<Loop> own = choices.shuffled(tileable(stage));
        List<String> blocks = new ArrayList<>(List.of(names(own)));
        List<String> inner = new ArrayList<>();
        for (int i = 0; i < Math.min(own.size(), choices.among(2, 2, 1, 3)); i++) {
            String loop = own.get(i).name();
            int each = choices.among(1, 2, 3);
            GridAxis threads = List.of(GridAxis.THREAD_X, GridAxis.THREAD_Y, GridAxis.THREAD_Z)
                    .get(i);
            attempt(() -> loops.tile(loop, (long) each * choices.among(4, 1, 3, 8) + choices.among(0, 0, 0, 1))
                    .tile(loop + "_lane", each)
                    .unroll(loop + "_lane_lane", each)
                    .bind(loop + "_lane_tile", threads));
            blocks.set(i, loop + "_tile");
            inner.add(i, loop + "_lane_tile");
            inner.add(loop + "_lane_lane");
        }
        attempt(() ->
                loops.reorder(Stream.concat(blocks.stream(), inner.stream()).toArray(String[]::new)));
        if (!blocks.isEmpty()) {
            attempt(() -> loops.bind(choices.pick(blocks), GridAxis.BLOCK_X));
        }
        List<String> hosts = new ArrayList<>();
        for (Loop fold : all.stream().filter(Loop::fold).toList()) {
            boolean cut = !choices.oneIn(4) && attempt(() -> loops.tile(fold.name(), choices.among(4, 7, 16)));
            hosts.add(fold.name() + (cut ? "_tile" : ""));
        }
        for (int packs = 0; packs < 3; packs++) {
            String copy = copy(stage, true);
            if (copy != null
                    && !(!hosts.isEmpty() && attempt(() -> loops.computeAt(copy, choices.pick(hosts))))
                    && !blocks.isEmpty()) {
                attempt(() -> loops.computeAt(copy, blocks.getLast()));
            }
        }
    }

    private List<Node> loads(Nest nest) {
        return nest.stage().nodes().stream()
                .map(nest::effective)
                .filter(node -> node.form() instanceof Form.Load)
                .toList();
    }

    private static String operand(Node load) {
        return ((Form.Load) load.form()).array().name();
    }

    /** Few stages read a vector of integers along an axis of their own, so most that do are grouped by it. */
    private void group(String stage) {
        Nest nest = nest(stage);
        for (Node load : loads(nest)) {
            KeyRuns runs = KeyRuns.of(nest, operand(load));
            if (runs != null && !choices.oneIn(4)) {
                attempt(() -> loops.tile(nest.prefix() + runs.axis().name(), choices.among(5, 2, 16)));
                for (Loop loop : choices.shuffled(nest(stage).loops())) {
                    attempt(() -> loops.groupBy(operand(load), loop.name()));
                }
            }
        }
    }

    private void prefetch(String stage, String loop) {
        List<Node> loads = loads(nest(stage));
        if (!loads.isEmpty()) {
            attempt(() -> loops.prefetch(operand(choices.pick(loads)), loop, choices.among(1, 8, 1000)));
        }
    }

    /** Packs any operand, and returns the name of the copy if that was allowed. */
    private String copy(String stage, boolean asPanels) {
        Nest nest = nest(stage);
        if (loads(nest).isEmpty()) {
            return null;
        }
        Node load = choices.pick(loads(nest));
        List<Loop> layout = new ArrayList<>();
        for (Loop loop : asPanels ? nest.loops() : choices.shuffled(nest.loops())) {
            AxisNode axis = loop.fold() ? nest.foldsOver(loop.axis()).getFirst().axis() : nest.ownAxis(loop.axis());
            if (load.free().contains(axis) && (asPanels || !choices.oneIn(4))) {
                layout.add(loop);
            }
        }
        if (asPanels) {
            layout.sort((a, b) -> Boolean.compare(a.width() > 0, b.width() > 0));
        }
        return attempt(() -> loops.pack(operand(load), names(layout)))
                ? nest.prefix().replace('.', '_') + operand(load) + "_packed"
                : null;
    }

    private void pack(String stage, boolean asPanels) {
        String copy = copy(stage, asPanels);
        if (copy != null) {
            // The last loop is that of the innermost fold, if there is one.
            if (choices.oneIn(4)) {
                attempt(() ->
                        loops.computeAt(copy, nest(stage).loops().getLast().name()));
            } else if (choices.oneIn(2)) {
                place(copy);
                String host = nest(copy).host();
                if (host != null && choices.oneIn(2)) {
                    attempt(() -> loops.prefetch(operand(nest(copy).stage().value()), host, choices.among(1, 2, 1000)));
                }
            }
            if (choices.oneIn(4)) {
                anyStep(copy);
            }
        }
    }

    private void place(String stage) {
        List<Nest> later = loops.nests()
                .subList(loops.nests().indexOf(nest(stage)) + 1, loops.nests().size());
        List<Loop> hosts = later.stream().flatMap(nest -> nest.loops().stream()).toList();
        for (int tries = 0; tries < 4 && !hosts.isEmpty(); tries++) {
            if (attempt(() -> loops.computeAt(stage, choices.pick(hosts).name()))) {
                return;
            }
        }
    }
}
