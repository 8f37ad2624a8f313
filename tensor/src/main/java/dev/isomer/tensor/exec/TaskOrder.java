package dev.isomer.tensor.exec;

import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The tasks of a stretch of kernels, and the memory that each touches. Its edges follow from which ranges overlap, so the task graph for
 * one set of sizes serves any other that has the same tasks and no further overlap.
 */
final class TaskOrder {
    /** Ranges are addresses, so all operands count as one buffer. */
    private static final Object MEMORY = new Object();

    private static final Object SCRATCH = new Object();

    // A task's traits: these bits, and above them its blocks.
    private static final int FOLLOWS = 1;
    private static final int USES_SCRATCH = 2;
    private static final int NAMES_STAGE = 4;
    private static final int BLOCKS_SHIFT = 3;

    /** For each task its node's name and its stage's. */
    private final List<String> names = new ArrayList<>();

    private int[] traits = new int[64];
    private int tasks;

    /** For each range, twice its task, plus one if it is written. */
    private int[] users = new int[256];

    /** For each range, its start and then its end. */
    private long[] bounds = new long[512];

    private int ranges;
    private int hash;

    /**
     * Adds a task.
     *
     * @param part its place among its node's {@code parts}, each of which follows the one before
     */
    void add(String node, String stage, int part, int parts, int blocks, boolean usesScratch) {
        if (tasks == traits.length) {
            traits = Arrays.copyOf(traits, 2 * tasks);
        }
        int own = (blocks << BLOCKS_SHIFT)
                | (part > 0 ? FOLLOWS : 0)
                | (usesScratch ? USES_SCRATCH : 0)
                | (parts > 1 ? NAMES_STAGE : 0);
        traits[tasks++] = own;
        names.add(node);
        names.add(stage);
        hash = 31 * (31 * hash + node.hashCode()) + own;
    }

    /** Adds a range, which is not empty, to the last task. */
    void touch(long start, long bytes, boolean writes) {
        if (ranges == users.length) {
            users = Arrays.copyOf(users, 2 * ranges);
            bounds = Arrays.copyOf(bounds, 4 * ranges);
        }
        users[ranges] = 2 * (tasks - 1) + (writes ? 1 : 0);
        bounds[2 * ranges] = start;
        bounds[2 * ranges++ + 1] = start + bytes;
    }

    int tasks() {
        return tasks;
    }

    /** Returns the positions of the ranges' bounds in order of address, with ends before starts. */
    int[] sortedBounds() {
        return IntStream.range(0, 2 * ranges)
                .boxed()
                .sorted(Comparator.<Integer>comparingLong(i -> bounds[i]).thenComparingInt(i -> 1 - i % 2))
                .mapToInt(Integer::intValue)
                .toArray();
    }

    /** Returns whether all ranges that are apart in an equal order, of which these are the {@link #sortedBounds}, are apart in this one. */
    boolean keepsApart(int[] sorted) {
        long ended = Long.MIN_VALUE;
        for (int position : sorted) {
            if (position % 2 == 1) {
                ended = Math.max(ended, bounds[position]);
            } else if (bounds[position] < ended) {
                return false;
            }
        }
        return true;
    }

    /** Returns the task graph, given the body of each task by its number. */
    <S> TaskGraph<S> build(String name, IntFunction<TaskBody<S>> bodies) {
        TaskGraph.Builder<S> graph = TaskGraph.builder(name);
        List<Task> built = new ArrayList<>();
        for (int i = 0; i < tasks; i++) {
            String title = names.get(2 * i) + ((traits[i] & NAMES_STAGE) == 0 ? "" : "." + names.get(2 * i + 1));
            Task task = graph.blocks(title, traits[i] >> BLOCKS_SHIFT, bodies.apply(i));
            task.writes(SCRATCH, 0, (traits[i] & USES_SCRATCH) == 0 ? 0 : 1);
            built.add((traits[i] & FOLLOWS) == 0 ? task : task.after(built.getLast()));
        }
        for (int i = 0; i < ranges; i++) {
            Task task = built.get(users[i] / 2);
            if (users[i] % 2 == 1) {
                task.writes(MEMORY, bounds[2 * i], bounds[2 * i + 1]);
            } else {
                task.reads(MEMORY, bounds[2 * i], bounds[2 * i + 1]);
            }
        }
        return graph.build();
    }

    /** Orders are equal if they differ at most in where their ranges lie. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TaskOrder that
                && Arrays.equals(traits, 0, tasks, that.traits, 0, that.tasks)
                && Arrays.equals(users, 0, ranges, that.users, 0, that.ranges)
                && names.equals(that.names);
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
