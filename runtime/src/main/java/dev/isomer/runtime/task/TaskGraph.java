package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Tasks and the order between them, frozen. Any number of threads may run one graph at once.
 *
 * {@snippet :
 * TaskGraph.Builder<Step> builder = TaskGraph.builder("step");
 * builder.blocks("fill", 4, (step, worker, block) -> step.fill(block)).writes(buffer, 0, 1024);
 * builder.task("sum", (step, worker, block) -> step.sum()).reads(buffer, 0, 1024);
 * TaskRunner<Step> runner = builder.build().runner(Schedule.hardware()).build();
 * runner.run(step);
 * }
 *
 * @param <S> the state that a run hands to every body
 */
public final class TaskGraph<S> {
    final String name;
    final GraphShape shape;

    /** Each is a {@link DeferredBody} if its task is deferred, and otherwise a {@link Helpers.Body} or a {@link TaskBody}. */
    final Object[] bodies;

    final List<BufferAccess> accesses;

    private TaskGraph(String name, GraphShape shape, Object[] bodies, List<BufferAccess> accesses) {
        this.name = name;
        this.shape = shape;
        this.bodies = bodies;
        this.accesses = accesses;
    }

    /** Starts a graph, whose name appears in errors and recordings. */
    public static <S> Builder<S> builder(String name) {
        return new Builder<>(Objects.requireNonNull(name, "name"));
    }

    /**
     * Returns whether the run whose body is on this thread has failed, been cancelled or passed its deadline. A long body
     * polls this and returns early. Outside a body it is false.
     */
    public static boolean stopping() {
        return Worker.currentIsStopping();
    }

    /** Starts to describe how this graph runs on {@code schedule}. */
    public TaskRunner.Builder<S> runner(Schedule schedule) {
        return new TaskRunner.Builder<>(this, schedule);
    }

    @Override
    public String toString() {
        return name + " (" + shape.tasks() + " tasks, " + shape.successors.length + " edges)";
    }

    /** Gathers up to 16,777,216 tasks. Not thread-safe. */
    public static final class Builder<S> {
        private static final List<String> ANY_WORKER = List.of(GraphShape.EVERY_WORKER);

        final Edges edges = new Edges();
        final List<BufferAccess> accesses = new ArrayList<>();
        private final String name;
        private final List<Task> tasks = new ArrayList<>();
        private boolean built;

        private Builder(String name) {
            this.name = name;
        }

        /** Adds a task of one block. */
        public Task task(String name, TaskBody<? super S> body) {
            return blocks(name, 1, body);
        }

        /** Adds a task that runs {@code body} once for each block, on as many workers as are free. */
        public Task blocks(String name, int blocks, TaskBody<? super S> body) {
            return add(name, blocks, List.of(body), ANY_WORKER);
        }

        /**
         * Adds a task that runs {@code body} once, with a schedule whose regions up to {@code workers} of the graph's workers
         * share. So a kernel can be a task: {@code context.withSchedule(workers).run(kernel, tensors)}. The task has a block for
         * each worker, and a worker that has joined it stays until the body returns.
         */
        public Task parallel(String name, int workers, ParallelBody<? super S> body) {
            return add(name, workers, List.of(new Helpers.Body<>(Objects.requireNonNull(body, "body"))), ANY_WORKER);
        }

        /** Adds a task that completes when its blocks have returned and the stages that they return have completed. */
        public Task deferred(String name, int blocks, DeferredBody<? super S> body) {
            Task task = add(name, blocks, List.of(body), ANY_WORKER);
            task.flags = GraphShape.DEFERRED;
            return task;
        }

        /**
         * Adds a task whose every block runs two or three bodies at once, each on a worker of the group that is its key. The
         * bodies are numbered in the order of those names. It needs {@link Schedule#dedicated}.
         */
        public Task mixed(String name, int blocks, Map<String, TaskBody<S>> bodies) {
            return addMixed(name, blocks, bodies);
        }

        /** Adds a {@link #mixed} task that completes when its bodies have returned and all their stages have completed. */
        public Task mixedDeferred(String name, int blocks, Map<String, DeferredBody<S>> bodies) {
            Task task = addMixed(name, blocks, bodies);
            task.flags = GraphShape.DEFERRED;
            return task;
        }

        private Task addMixed(String name, int blocks, Map<String, ?> bodies) {
            if (bodies.size() < 2
                    || bodies.size() > 3
                    || bodies.keySet().stream().anyMatch(GraphShape.EVERY_WORKER::equals)) {
                throw GraphShape.invalid("The mixed task \"" + name
                        + "\" needs bodies for two or three named groups, but has " + bodies.keySet() + ".");
            }
            Map<String, Object> sorted = new TreeMap<>(bodies);
            return add(name, blocks, List.copyOf(sorted.values()), List.copyOf(sorted.keySet()));
        }

        /**
         * Adds a frozen graph as one task. Its tasks are copied in as {@code name/task}, with their ranges, between two empty
         * tasks, so they share this graph's workers and recording.
         */
        public Task graph(String name, TaskGraph<? super S> graph) {
            TaskBody<S> nothing = (_, _, _) -> {};
            GraphShape inner = graph.shape;
            Task first = task(name, nothing);
            int base = tasks.size();
            int end = base + inner.tasks();
            for (int task = 0; task < inner.tasks(); task++) {
                int from = inner.firstBody[task];
                int to = inner.firstBody[task + 1];
                List<Object> code = List.of(Arrays.copyOfRange(graph.bodies, from, to));
                List<String> groups = Arrays.stream(inner.bodyGroup, from, to)
                        .mapToObj(inner.groups::get)
                        .toList();
                add(name + "/" + inner.names.get(task), inner.blocks[task], code, groups).flags = inner.flags[task];
            }
            first.last = task(name + " (end)", nothing);
            edges.add(first.index, end);
            for (int task = 0; task < inner.tasks(); task++) {
                if (inner.producers[task] == 0) {
                    edges.add(first.index, base + task);
                }
                if (inner.firstSuccessor[task] == inner.firstSuccessor[task + 1]) {
                    edges.add(base + task, end);
                }
                for (int edge = inner.firstSuccessor[task]; edge < inner.firstSuccessor[task + 1]; edge++) {
                    edges.add(base + task, base + inner.successors[edge]);
                }
            }
            for (BufferAccess access : graph.accesses) {
                accesses.add(new BufferAccess(
                        base + access.task(), access.buffer(), access.start(), access.end(), access.writes()));
            }
            return first;
        }

        private Task add(String name, int blocks, List<Object> bodies, List<String> groups) {
            checkOpen();
            Objects.requireNonNull(name, "name");
            if (blocks < 1 || blocks > GraphShape.MAX_BLOCKS) {
                throw GraphShape.invalid("A task has from 1 to " + GraphShape.MAX_BLOCKS + " blocks, but \"" + name
                        + "\" has " + blocks + ".");
            }
            if (tasks.size() == GraphShape.MAX_TASKS) {
                throw new IsomerException(Reason.TOO_LONG, "A task graph may have " + GraphShape.MAX_TASKS + " tasks.");
            }
            Task task = new Task(this, name, tasks.size(), blocks, bodies, groups);
            tasks.add(task);
            return task;
        }

        void checkOpen() {
            if (built) {
                throw new IsomerException(Reason.CLOSED, "The task graph \"" + name + "\" is frozen.");
            }
        }

        /**
         * Infers the edges and freezes the graph. This builder and its tasks take no more changes.
         *
         * @throws IsomerException {@link Reason#INVALID_INPUT}, naming the tasks, if they form a cycle
         */
        public TaskGraph<S> build() {
            checkOpen();
            built = true;
            accesses.sort(Comparator.comparingInt(BufferAccess::task));
            Hazards.infer(accesses, edges);
            List<String> names = new ArrayList<>(tasks.size());
            List<Object> bodies = new ArrayList<>(tasks.size());
            int[] blocks = new int[tasks.size()];
            int[] flags = new int[tasks.size()];
            int[] firstBody = new int[tasks.size() + 1];
            Map<String, Integer> groups = new LinkedHashMap<>(Map.of(GraphShape.EVERY_WORKER, 0));
            IntStream.Builder bodyGroups = IntStream.builder();
            for (Task task : tasks) {
                names.add(task.name);
                bodies.addAll(task.bodies);
                blocks[task.index] = task.blocks;
                flags[task.index] = task.flags;
                firstBody[task.index + 1] = bodies.size();
                for (String group : task.groups) {
                    groups.putIfAbsent(group, groups.size());
                    bodyGroups.add(groups.getOrDefault(group, 0));
                }
            }
            GraphShape shape = new GraphShape(
                    names,
                    List.copyOf(groups.keySet()),
                    blocks,
                    flags,
                    firstBody,
                    bodyGroups.build().toArray(),
                    edges);
            return new TaskGraph<>(name, shape, bodies.toArray(), List.copyOf(accesses));
        }
    }
}
