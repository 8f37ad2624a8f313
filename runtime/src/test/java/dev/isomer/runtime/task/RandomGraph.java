package dev.isomer.runtime.task;

import dev.isomer.runtime.Schedule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;

/** A seeded graph of every kind of task, whose bodies check for themselves what the audit checks from outside. */
final class RandomGraph {
    static final List<String> GROUPS = List.of("a", "b", "c");

    private final SplittableRandom random;
    private final int workers;
    private final int groups;
    private final boolean gangs;

    /** By task: how many bodies and conditions make it up. */
    private final List<Integer> parts = new ArrayList<>();

    final TaskGraph<State> graph;

    /** Worker {@code w} is in group {@code w mod groups}, so the groups interleave and may differ in size. */
    RandomGraph(long seed, int workers, boolean gangs, int tasks) {
        random = new SplittableRandom(seed);
        this.workers = workers;
        this.gangs = gangs;
        groups = workers > 100 ? 3 : random.nextInt(Math.min(workers, 3) + 1);
        graph = build(tasks, true);
    }

    /** One run's observations. The task numbered {@code failing}, if any, throws or fails its condition. */
    final class State {
        final int failing;
        final AtomicIntegerArray done = new AtomicIntegerArray(tasks());
        final AtomicIntegerArray arrived = new AtomicIntegerArray(tasks());
        final AtomicIntegerArray busy = new AtomicIntegerArray(workers);

        State(int failing) {
            this.failing = failing;
        }

        boolean finished(int task) {
            return done.get(task) == parts.get(task);
        }
    }

    int tasks() {
        return parts.size();
    }

    TaskRunner<State> runner(Schedule schedule, boolean bounded) {
        TaskRunner.Builder<State> builder =
                graph.runner(schedule).boundedMembership(bounded).deadline(Duration.ofSeconds(60));
        for (int group = 0; group < groups; group++) {
            builder.group(GROUPS.get(group), members(group));
        }
        return builder.build();
    }

    private int[] members(int group) {
        return IntStream.range(0, workers)
                .filter(worker -> group < 0 || worker % groups == group)
                .toArray();
    }

    private TaskGraph<State> build(int count, boolean mayNest) {
        TaskGraph.Builder<State> builder = TaskGraph.builder("random");
        Object buffer = new Object();
        Map<Task, int[]> earlier = new LinkedHashMap<>();
        for (int i = 0; i < count; i++) {
            int first = tasks();
            List<Integer> producers = new ArrayList<>();
            Task task = mayNest && random.nextInt(12) == 0
                    ? builder.graph("nested", build(random.nextInt(4), false))
                    : add(builder, producers);
            int start = random.nextInt(30);
            int end = start + 1 + random.nextInt(5);
            int writes = random.nextInt(2);
            if (writes == 1) {
                task.writes(buffer, start, end);
            } else {
                task.reads(buffer, start, end);
            }
            earlier.forEach((other, use) -> {
                boolean explicit = random.nextInt(count) == 0;
                if (explicit) {
                    task.after(other);
                }
                if (explicit || (use[0] < end && start < use[1] && use[2] + writes > 0)) {
                    IntStream.range(use[3], use[4]).forEach(producers::add);
                }
            });
            earlier.put(task, new int[] {start, end, writes, first, tasks()});
        }
        return builder.build();
    }

    private Task add(TaskGraph.Builder<State> builder, List<Integer> producers) {
        int id = tasks();
        int group = random.nextInt(groups + 1) - 1;
        int blocks = random.nextInt(3) == 0 ? 1 : 1 + random.nextInt(workers + 3);
        int kind = random.nextInt(6);
        Task task;
        if (kind == 0 && gangs && groups > 1) {
            int count = 2 + random.nextInt(groups - 1);
            parts.add(blocks * count);
            if (random.nextInt(3) == 0) {
                Map<String, DeferredBody<State>> bodies = new HashMap<>();
                GROUPS.subList(0, count).forEach(name -> bodies.put(name, deferring(id, producers)));
                return builder.mixedDeferred("mixed " + id, blocks, bodies);
            }
            Map<String, TaskBody<State>> bodies = new HashMap<>();
            // The bodies of a block are at least all in flight together.
            GROUPS.subList(0, count).forEach(name -> bodies.put(name, body(id, producers, count)));
            return builder.mixed("mixed " + id, blocks, bodies);
        } else if (kind == 1 && gangs) {
            blocks = Math.min(blocks, members(group).length);
            task = builder.blocks("synchronous " + id, blocks, body(id, producers, blocks))
                    .synchronous();
        } else if (kind == 2) {
            task = builder.deferred("deferred " + id, blocks, deferring(id, producers));
        } else if (kind == 3) {
            int elements = blocks;
            task = builder.parallel("parallel " + id, blocks, (state, schedule) -> {
                checkProducers(state, producers);
                schedule.forEach(elements, _ -> finish(state, id));
            });
        } else {
            task = builder.blocks("plain " + id, blocks, body(id, producers, 1));
        }
        parts.add(blocks);
        return group < 0 ? task : task.group(GROUPS.get(group));
    }

    private static DeferredBody<State> deferring(int id, List<Integer> producers) {
        return (state, _, block) -> {
            checkProducers(state, producers);
            Executor executor = block % 2 == 0 ? java.util.concurrent.ForkJoinPool.commonPool() : Runnable::run;
            return CompletableFuture.runAsync(() -> finish(state, id), executor);
        };
    }

    @SuppressWarnings("ThreadPriorityCheck") // There are more workers than processors.
    private static TaskBody<State> body(int id, List<Integer> producers, int together) {
        return (state, worker, _) -> {
            checkProducers(state, producers);
            if (state.busy.getAndSet(worker, 1) != 0) {
                throw new AssertionError("two bodies share worker " + worker);
            }
            state.arrived.incrementAndGet(id);
            while (state.arrived.get(id) < together && !TaskGraph.stopping()) {
                Thread.yield();
            }
            state.busy.set(worker, 0);
            finish(state, id);
        };
    }

    private static void checkProducers(State state, List<Integer> producers) {
        if (!producers.stream().allMatch(state::finished)) {
            throw new AssertionError("a body started before its producers had finished");
        }
    }

    private static void finish(State state, int id) {
        if (state.failing == id) {
            throw new IllegalStateException("injected");
        }
        state.done.incrementAndGet(id);
    }
}
