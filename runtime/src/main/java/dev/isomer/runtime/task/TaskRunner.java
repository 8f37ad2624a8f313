package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.pool.Crew;
import dev.isomer.runtime.pool.Spin;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one graph on one schedule, one run at a time: for concurrent runs, build a runner each. On the sequential, hardware
 * and dedicated schedules, a run that is not recorded and defers nothing allocates nothing.
 */
public final class TaskRunner<S> {
    private static final AtomicLong RECORDED_RUNS = new AtomicLong();

    private final TaskGraph<S> graph;
    private final Schedule schedule;
    private final Recording.Level level;
    private final Placement placement;
    private final Run<S> run;
    private final @Nullable Crew crew;
    private final AtomicBoolean busy = new AtomicBoolean();

    /** The first task that needs several workers at once, or -1. */
    private final int gang;

    /** Where groups cannot be kept, every worker serves every one. */
    private @Nullable Placement merged;

    private TaskRunner(Builder<S> builder) {
        graph = builder.graph;
        schedule = builder.schedule;
        level = builder.level;
        GraphShape shape = graph.shape;
        int[][] groups = shape.groups.stream().map(builder::workersOf).toArray(int[][]::new);
        placement = new Placement(shape, schedule.parallelism(), groups, builder.bounded);
        run = new Run<>(graph, schedule.parallelism(), placement, builder.deadlineNanos);
        crew = schedule instanceof Crew.Source source ? source.crew(graph.name, run) : null;
        run.spinNanos = crew != null && crew.maySpin() ? Spin.LONGEST_NANOS : 0;
        gang = IntStream.range(0, shape.tasks()).filter(shape::gang).findFirst().orElse(-1);
        if (gang >= 0 && (crew == null || !crew.dedicated())) {
            throw unguaranteed(gang, schedule.name() + " guarantees only the caller. Use Schedule.dedicated");
        }
        for (int task = 0; task < shape.tasks(); task++) {
            if (shape.is(task, GraphShape.SYNCHRONOUS) && placement.width(task) < shape.blocks[task]) {
                throw unguaranteed(
                        task, "its " + shape.blocks[task] + " blocks have a group of only " + placement.width(task));
            }
        }
    }

    private IsomerException unguaranteed(int task, String why) {
        return new IsomerException(
                Reason.UNSUPPORTED,
                "The task " + graph.shape.quoted(task) + " needs several workers at once, but " + why + ".");
    }

    /**
     * Runs every task, with the caller as worker 0. When this returns or throws, no body is running, all their writes are
     * visible, and the runner can be used again.
     *
     * <p>After a failure no more blocks start. The first failure is thrown, unchanged if it is unchecked, with later ones
     * attached as suppressed. Interrupting the caller cancels the run and leaves it interrupted.
     *
     * @throws IsomerException {@link Reason#CANCELLED} after an interrupt, {@link #cancel} or the deadline; {@link
     *     Reason#BODY_FAILED} with a checked exception as the cause; {@link Reason#UNSUPPORTED}, before anything runs, if a
     *     task's workers cannot be guaranteed; {@link Reason#INVALID_INPUT} if this runner is already running
     */
    public void run(S state) {
        if (!busy.compareAndSet(false, true)) {
            throw GraphShape.invalid(
                    "This runner of \"" + graph.name + "\" is already running. Build one for each concurrent run.");
        }
        try {
            runAlone(state, schedule.sink());
        } finally {
            busy.set(false);
        }
    }

    /** Stops the run that is under way, if there is one. Any thread may call this. */
    public void cancel() {
        run.cancel("was cancelled.");
    }

    private void runAlone(S state, TraceSink sink) {
        Recorder recorder = null;
        run.begin();
        try {
            run.placement = place(sink);
            if (level != Recording.Level.OFF && sink.enabled()) {
                recorder = new Recorder(graph, run.parallelism(), level);
                run.recorder = level == Recording.Level.RUNS ? null : recorder;
            }
            run.reset(state);
            if (crew == null) {
                schedule.forRange(graph.name, run.parallelism(), 1, run);
            } else {
                crew.run(sink);
            }
        } catch (Throwable thrown) {
            run.fail(-1, thrown);
        } finally {
            if (crew != null) {
                crew.release();
            }
        }
        Throwable failure = run.end();
        if (recorder != null) {
            failure = report(recorder, sink, failure);
        }
        if (failure != null) {
            rethrow(failure);
        }
    }

    private Placement place(TraceSink sink) throws InterruptedException {
        if (gang < 0 && placement.groups.length == 1) {
            return placement;
        }
        try {
            if (crew != null && crew.reserve(run.nanosLeft())) {
                return placement;
            }
        } catch (TimeoutException e) {
            throw new IsomerException(
                    Reason.CANCELLED,
                    "The task graph \"" + graph.name + "\" passed its deadline while another run held the workers.",
                    e);
        }
        String why = crew == null
                ? "the threads are not Isomer's own"
                : "the schedule is closed, or the run is inside a region";
        if (gang >= 0) {
            throw unguaranteed(gang, why);
        }
        if (sink.enabled()) {
            sink.accept(new TraceEvent.Downgrade("worker groups", "every worker serves every group", why));
        }
        if (merged == null) {
            int[][] groups = new int[placement.groups.length][];
            Arrays.fill(groups, placement.groups[0]);
            merged = new Placement(graph.shape, run.parallelism(), groups, placement.bounded);
        }
        return merged;
    }

    /** Sends the recording, and returns what to throw. A sink's failure does not hide the run's. */
    @SuppressWarnings("ReferenceEquality")
    private @Nullable Throwable report(Recorder recorder, TraceSink sink, @Nullable Throwable failure) {
        try {
            String text = failure == null ? "" : culprit() + " failed: " + failure;
            sink.accept(recorder.finish(RECORDED_RUNS.incrementAndGet(), run.placement, run.placement == merged, text));
        } catch (RuntimeException thrown) {
            if (failure == null) {
                return thrown;
            }
            if (failure != thrown) {
                failure.addSuppressed(thrown);
            }
        }
        return failure;
    }

    private String culprit() {
        int task = run.failedTask();
        return task < 0 ? "The task graph \"" + graph.name + "\"" : "The task " + graph.shape.quoted(task);
    }

    private void rethrow(Throwable failure) {
        if (failure instanceof RuntimeException unchecked) {
            throw unchecked;
        }
        if (failure instanceof Error error) {
            throw error;
        }
        boolean interrupted = failure instanceof InterruptedException;
        if (interrupted && run.failedTask() < 0) {
            Thread.currentThread().interrupt();
        }
        IsomerException wrapped = interrupted
                ? new IsomerException(Reason.CANCELLED, culprit() + " was cancelled by an interrupt.", failure)
                : new IsomerException(Reason.BODY_FAILED, culprit() + " failed: " + failure, failure);
        Arrays.stream(failure.getSuppressed()).forEach(wrapped::addSuppressed);
        throw wrapped;
    }

    /** The options of a runner. */
    public static final class Builder<S> {
        private final TaskGraph<S> graph;
        private final Schedule schedule;
        private final Map<String, int[]> groups = new HashMap<>();
        private final BitSet grouped = new BitSet();
        private boolean bounded = true;
        private long deadlineNanos = Run.NO_DEADLINE;
        private Recording.Level level = Recording.Level.EXECUTIONS;

        Builder(TaskGraph<S> graph, Schedule schedule) {
            this.graph = graph;
            this.schedule = schedule;
            groups.put(
                    GraphShape.EVERY_WORKER,
                    IntStream.range(0, schedule.parallelism()).toArray());
        }

        /** Names some of the schedule's workers, by index. A worker is in at most one group, besides {@code "all"}. */
        public Builder<S> group(String name, int... workers) {
            int[] members = workers.clone();
            if (groups.containsKey(name) || members.length == 0) {
                throw GraphShape.invalid(
                        "The group \"" + name + "\" " + (members.length == 0 ? "has no workers." : "already exists."));
            }
            for (int worker : members) {
                if (worker < 0 || worker >= schedule.parallelism()) {
                    throw GraphShape.invalid("The group \"" + name + "\" names worker " + worker + ", but "
                            + schedule.name() + " has workers 0 to " + (schedule.parallelism() - 1) + ".");
                }
                if (grouped.get(worker)) {
                    throw GraphShape.invalid(
                            "The group \"" + name + "\" names worker " + worker + ", which already has a group.");
                }
                grouped.set(worker);
            }
            groups.put(name, members);
            return this;
        }

        /** Sets whether a task wakes only as many workers as it has blocks, the default, or its whole group. */
        public Builder<S> boundedMembership(boolean bounded) {
            this.bounded = bounded;
            return this;
        }

        /** Cancels any run that takes longer, with a report of which tasks were waiting on what. */
        public Builder<S> deadline(Duration deadline) {
            if (!deadline.isPositive()) {
                throw GraphShape.invalid("A deadline must be positive, but is " + deadline + ".");
            }
            deadlineNanos = TimeUnit.NANOSECONDS.convert(deadline);
            return this;
        }

        /** Sets how much is recorded while the schedule's sink is enabled. The default is enough for an audit. */
        public Builder<S> recording(Recording.Level level) {
            this.level = Objects.requireNonNull(level, "level");
            return this;
        }

        /**
         * Returns the runner, which takes about 150 bytes a task.
         *
         * @throws IsomerException {@link Reason#INVALID_INPUT} if a task's group has not been given workers; {@link
         *     Reason#UNSUPPORTED} if a task needs more workers at once than the schedule can guarantee
         */
        public TaskRunner<S> build() {
            return new TaskRunner<>(this);
        }

        private int[] workersOf(String group) {
            int[] workers = groups.get(group);
            if (workers == null) {
                throw GraphShape.invalid("The task graph \"" + graph.name + "\" uses the group \"" + group
                        + "\", which has no workers. Give it some with group(name, workers).");
            }
            return workers;
        }
    }
}
