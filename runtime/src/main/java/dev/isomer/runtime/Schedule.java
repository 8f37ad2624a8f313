package dev.isomer.runtime;

import dev.isomer.runtime.pool.ExecutorSchedule;
import dev.isomer.runtime.pool.PooledSchedule;
import dev.isomer.runtime.pool.SequentialSchedule;
import dev.isomer.runtime.pool.StoppableChunks;
import dev.isomer.runtime.pool.TracedSchedule;
import java.util.concurrent.Executor;

/**
 * Who runs the work. One call of {@link #forRange(String, long, long, RangeBody) forRange} is a <em>region</em>: a range
 * cut into <em>chunks</em>, which the caller and its helpers run. Any number of threads, virtual ones too, may use one
 * schedule at once.
 *
 * <p>To write your own, implement {@link #name}, {@link #parallelism} and that one {@code forRange}. If it does not cut
 * ranges as {@link #tasksFor} and {@link #chunkFor} say, override those too.
 */
public interface Schedule {
    /** Returns the name that trace events carry. */
    String name();

    /** Returns the most threads that work on one region, the caller included. */
    int parallelism();

    /**
     * Runs {@code body} over {@code [0, n)}, in chunks that are non-empty, disjoint and near-equal, and that hold at
     * least {@code grain} elements unless {@code n} is smaller.
     *
     * <p>The caller runs the first chunk, then any that no helper has started, so a chunk must never wait for another.
     * When this method returns or throws, no chunk is running and all their writes are visible. A region that starts
     * inside another runs all its chunks on the thread that started it.
     *
     * <p>After a failure, unstarted chunks are skipped. The first failure is thrown, unchanged if it is unchecked, with
     * later ones attached as suppressed. Interrupting the caller cancels in the same way and leaves it interrupted.
     *
     * @param label names the work in trace events
     * @throws IsomerException {@link Reason#INVALID_INPUT} if {@code n < 0} or {@code grain < 1}; {@link
     *     Reason#CANCELLED} after an interrupt; {@link Reason#BODY_FAILED} with a checked exception as the cause
     */
    void forRange(String label, long n, long grain, RangeBody body);

    /** Runs a region labelled {@code "forRange"}. */
    default void forRange(long n, long grain, RangeBody body) {
        forRange("forRange", n, grain, body);
    }

    /** Runs a region whose body can ask whether to stop, so that a failure or an interrupt ends running chunks too. */
    default void forRange(String label, long n, long grain, StoppableRangeBody body) {
        StoppableChunks.runOn(this, label, n, grain, body);
    }

    /** Runs a region labelled {@code "forRange"}, whose body can ask whether to stop. */
    default void forRange(long n, long grain, StoppableRangeBody body) {
        forRange("forRange", n, grain, body);
    }

    /**
     * Runs a region that calls {@code body} for each index, in ascending order within a chunk. After a failure or an
     * interrupt of the caller, each worker ends the index that it is at and starts no other.
     */
    default void forEach(String label, long n, long grain, IndexBody body) {
        forRange(label, n, grain, (start, end, stopping) -> {
            for (long index = start; index < end && !stopping.getAsBoolean(); index++) {
                body.run(index);
            }
        });
    }

    /** Calls {@code body} for each index, in a region labelled {@code "forEach"}. */
    default void forEach(long n, long grain, IndexBody body) {
        forEach("forEach", n, grain, body);
    }

    /** Calls {@code body} for each index, where even one index is worth a thread. */
    default void forEach(long n, IndexBody body) {
        forEach(n, 1, body);
    }

    /** Returns how many chunks a range is cut into: as many as the grain allows, up to {@link #parallelism}. */
    default int tasksFor(long n, long grain) {
        if (n < 0 || grain < 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A range needs n >= 0 and grain >= 1, but n is " + n + " and grain is " + grain + ".");
        }
        return n == 0 ? 0 : Math.clamp(n / grain, 1, parallelism());
    }

    /** Returns the length of the longest chunk of a range. The others are shorter by at most one. */
    default long chunkFor(long n, long grain) {
        int tasks = tasksFor(n, grain);
        return tasks == 0 ? 0 : Math.ceilDiv(n, tasks);
    }

    /** Returns the sink attached by {@link #withSink}, or {@link TraceSink#none}. */
    default TraceSink sink() {
        return TraceSink.none();
    }

    /**
     * Returns a view of this schedule that reports its regions, chunks and downgrades to {@code sink}, and not to any
     * sink attached before. The view owns nothing, and this schedule is unchanged.
     */
    default Schedule withSink(TraceSink sink) {
        return new TracedSchedule(this, sink);
    }

    /** Returns the schedule that runs each region as one chunk on the caller. */
    static Schedule sequential() {
        return SequentialSchedule.INSTANCE;
    }

    /** Returns the shared schedule with a worker for each processor that the JVM may use, within container limits. */
    static Schedule hardware() {
        return PooledSchedule.Hardware.INSTANCE;
    }

    /** Starts a schedule of {@code parallelism} workers, from 1 to 4,096: the caller, and daemon threads of its own. */
    static Dedicated dedicated(int parallelism) {
        return new PooledSchedule.Owned(parallelism);
    }

    /**
     * Returns a schedule of {@code parallelism} workers, from 1 to 4,096, that offers each region to {@code executor} as
     * at most {@code parallelism - 1} tasks. It never waits for a task that has not started, and never shuts the
     * executor down. A task that is rejected, or run on the caller, is a {@link TraceEvent.Downgrade}.
     */
    static Schedule over(Executor executor, int parallelism) {
        return new ExecutorSchedule(executor, parallelism);
    }

    /** A schedule that owns its threads. */
    interface Dedicated extends Schedule, AutoCloseable {
        /**
         * Ends the threads and, unless called from inside a region, waits for them. Regions under way still finish.
         * Later ones run on their callers, each with a {@link TraceEvent.Downgrade}. Closing again does nothing.
         */
        @Override
        void close();
    }
}
