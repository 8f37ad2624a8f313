package dev.isomer.compiler.plan;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes the choices for a GPU as the steps of a loop schedule. */
final class GridSteps {
    private static final int UNROLLED_STEPS = 4;
    private static final int SHORT_STEP = 16;
    private static final List<GridAxis> BLOCKS = List.of(GridAxis.BLOCK_X, GridAxis.BLOCK_Y, GridAxis.BLOCK_Z);

    private final ThreadTile tile;
    private final Profile stage;
    private Nests loops;

    /** For each axis, its loop over blocks, and its innermost loop. */
    private final String[] coarse;

    private final String[] fine;

    private final List<String> threads = new ArrayList<>();
    private final List<String> registers = new ArrayList<>();

    private GridSteps(Nests before, ThreadTile tile) {
        this.loops = before;
        this.tile = tile;
        this.stage = tile.stage();
        coarse = IntStream.range(0, stage.own)
                .mapToObj(axis -> name(stage, axis))
                .toArray(String[]::new);
        fine = coarse.clone();
    }

    private static String name(Profile stage, int axis) {
        return stage.nest.prefix() + stage.axes.get(axis).name();
    }

    /**
     * Schedules a stage that is computed whole.
     *
     * @param blocked its axes that count blocks; a block goes through the others in turn
     * @param guests the stages to compute in each block, each before those that it reads
     */
    static Nests of(Nests before, ThreadTile tile, List<Integer> blocked, List<Profile> guests) {
        GridSteps steps = new GridSteps(before, tile);
        String host = steps.arrange(blocked);
        if (tile.staged()) {
            steps.share();
        } else {
            steps.unrollFold(tile.stage());
        }
        for (Profile guest : guests) {
            if (guest.recurrence == null) {
                steps.loops = steps.loops.computeAt(guest.nest.stage().name(), Objects.requireNonNull(host));
            }
            steps.spread(guest);
        }
        return steps.loops;
    }

    private void cut(int axis, int each, GridAxis target) {
        if (axis < 0) {
            return;
        }
        loops = loops.tile(coarse[axis], tile.size(axis));
        String thread = coarse[axis] + "_lane";
        coarse[axis] += "_tile";
        fine[axis] = thread;
        if (each > 1) {
            fine[axis] = thread + "_lane";
            loops = loops.tile(thread, each).unroll(fine[axis], each);
            registers.add(fine[axis]);
            thread += "_tile";
        }
        threads.add(thread);
        loops = loops.bind(thread, target);
    }

    /** Returns the innermost loop over blocks, if there is one. */
    private @Nullable String arrange(List<Integer> blocked) {
        cut(tile.down(), tile.rows(), GridAxis.THREAD_Y);
        cut(tile.across(), tile.columns(), GridAxis.THREAD_X);
        List<String> order = new ArrayList<>(IntStream.range(0, stage.own)
                .boxed()
                .sorted(Comparator.comparingInt(axis -> (blocked.contains(axis) ? 0 : axis == stage.steps ? 3 : 4)
                        + (axis == tile.across() ? 2 : axis == tile.down() ? 1 : 0)))
                .map(axis -> coarse[axis])
                .toList());
        order.addAll(threads);
        order.addAll(registers);
        loops = order.size() > 1 ? loops.reorder(order.toArray(String[]::new)) : loops;
        for (int i = 0; i < Math.min(BLOCKS.size(), blocked.size()); i++) {
            loops = loops.bind(order.get(blocked.size() - 1 - i), BLOCKS.get(i));
        }
        return blocked.isEmpty() ? null : order.get(blocked.size() - 1);
    }

    private static String foldLoop(Profile stage) {
        return stage.nest.prefix()
                + stage.nest.axisName(Objects.requireNonNull(
                        Objects.requireNonNull(stage.hottest).fold()));
    }

    /** Several loads are then under way at once. */
    private void unrollFold(Profile any) {
        if (any.hottest != null
                && !any.dots
                && any.hottest.operations().size() <= SHORT_STEP
                && any.hottest.trips() >= 8 * UNROLLED_STEPS) {
            loops = loops.unroll(foldLoop(any), UNROLLED_STEPS);
        }
    }

    private void share() {
        String fold = foldLoop(stage);
        loops = loops.tile(fold, ThreadTile.DEPTH).unroll(fold + "_lane", UNROLLED_STEPS);
        for (Traffic load : tile.operands()) {
            String name = load.array.name();
            loops = loops.pack(name, fold + "_lane", fine[load.follows(tile.across()) ? tile.across() : tile.down()])
                    .computeAt(stage.nest.prefix().replace('.', '_') + name + "_packed", fold + "_tile");
        }
    }

    /** A block's threads share a guest's loops out by themselves, with neighbours along the innermost. */
    private void spread(Profile guest) {
        int across = ThreadTile.across(guest);
        int down = ThreadTile.sharing(guest, across);
        if (down >= 0 && tile.rows() > 1 && guest.axes.get(down).equals(stage.axes.get(tile.down()))) {
            loops = loops.unroll(name(guest, down), tile.rows());
        }
        if (across >= 0 && across < guest.own - 1) {
            loops = loops.reorder(IntStream.concat(IntStream.range(across + 1, guest.own), IntStream.of(across))
                    .mapToObj(axis -> name(guest, axis))
                    .toArray(String[]::new));
        }
        unrollFold(guest);
    }
}
