package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What the workers of a run share. It is reset for each run, when no worker is inside.
 *
 * <p>Ready tasks are appended to one queue, which each worker reads with cursors of its own. An entry is appended by
 * compare-and-set on the first empty slot, so the queue has no holes, and its order is the order of admission.
 *
 * <p>No wake-up is lost. A publisher appends and then reads who is asleep; a worker says that it is asleep and then reads
 * the queue. All four accesses are volatile.
 *
 * <p>A task's writes, native code's included, reach its successors through a chain of volatile accesses: each execution's
 * decrement of its completion, the last one's decrement of the successor's, the append, and a worker's read of the queue.
 * Where a step is skipped, one thread is on both sides of it.
 *
 * <p>Threads that are not workers enter only under this object's lock, and only while their run's epoch is current.
 */
final class Run<S> implements RangeBody {
    static final long NO_DEADLINE = Long.MAX_VALUE;

    private static final long RUNNING = 0;
    private static final long OVER = 1;

    final TaskGraph<S> graph;
    final GraphShape shape;
    final Lines lines;
    final AtomicLongArray words;

    /** Each entry is a task plus one. The last stays empty. */
    final AtomicIntegerArray queue;

    final long deadlineNanos;

    /** Kept only for a deadline's report, which tolerates stale values. */
    final boolean @Nullable [] finished;

    // Written by the caller before the workers start.
    Placement placement;
    long spinNanos;
    long startNanos;

    @Nullable
    S state;

    @Nullable
    Recorder recorder;

    private Thread caller = Thread.currentThread();

    private final List<Worker<S>> workers = new ArrayList<>();
    private final AtomicReferenceArray<@Nullable Thread> threads;

    /** By task, for the parallel ones that have begun. */
    private final Map<Integer, Helpers> helpers = new ConcurrentHashMap<>();

    // Under this object's lock. Workers read the epoch without it, as it changes only between runs.
    private final Worker<S> outsider;
    private long epoch;
    private boolean open;
    private @Nullable Throwable failure;
    private int failedTask;

    @SuppressWarnings("NullAway") // A worker only stores the run that its constructor is given.
    Run(TaskGraph<S> graph, int parallelism, Placement placement, long deadlineNanos) {
        this.graph = graph;
        this.placement = placement;
        this.deadlineNanos = deadlineNanos;
        shape = graph.shape;
        lines = new Lines(shape, parallelism);
        words = lines.words;
        queue = new AtomicIntegerArray(shape.tasks() + 1);
        finished = deadlineNanos == NO_DEADLINE ? null : new boolean[shape.tasks()];
        threads = new AtomicReferenceArray<>(parallelism);
        for (int index = 0; index < parallelism; index++) {
            workers.add(new Worker<>(this, index));
        }
        outsider = new Worker<>(this, parallelism);
    }

    int parallelism() {
        return threads.length();
    }

    /** From here on, the run can be cancelled. */
    synchronized void begin() {
        caller = Thread.currentThread();
        startNanos = deadlineNanos == NO_DEADLINE ? 0 : System.nanoTime();
        words.set(Lines.STATUS, shape.tasks() == 0 ? OVER : RUNNING);
        open = true;
    }

    /** Sets every counter, and publishes the tasks that wait for nothing. Starting the region publishes the plain writes. */
    synchronized void reset(S state) {
        this.state = state;
        int lastTasks = 0;
        for (int task = 0; task < shape.tasks(); task++) {
            queue.setPlain(task, 0);
            words.setPlain(lines.claim(task), 0);
            // A lone producer or execution knows that it is the last, and does not count.
            int producers = shape.producers[task];
            if (producers > 1 || executions(task) > 1) {
                words.setPlain(lines.completion(task), executions(task) + (producers > 1 ? producers : 0L));
            }
            if (shape.is(task, GraphShape.DEFERRED)) {
                words.setPlain(lines.seal(task), 1);
            }
            lastTasks += shape.firstSuccessor[task] == shape.firstSuccessor[task + 1] ? 1 : 0;
        }
        words.setPlain(Lines.LAST_TASKS, lastTasks);
        if (finished != null) {
            Arrays.fill(finished, false);
        }
        outsider.reset();
        for (int task = 0; task < shape.tasks(); task++) {
            if (shape.producers[task] == 0) {
                outsider.publish(task);
            }
        }
    }

    /** Shuts out late completions, and returns the first failure, if any. */
    synchronized @Nullable Throwable end() {
        Throwable first = failure;
        open = false;
        epoch++;
        failure = null;
        state = null;
        recorder = null;
        helpers.clear();
        return first;
    }

    /** Returns the task that the last failure came from, or -1. */
    synchronized int failedTask() {
        return failedTask;
    }

    Helpers helpers(int task) {
        return helpers.computeIfAbsent(task, _ -> new Helpers());
    }

    int executions(int task) {
        return shape.blocks[task] * shape.bodies(task);
    }

    @Override
    public void run(long start, long end) {
        int index = (int) start;
        if (over()) {
            return;
        }
        threads.set(index, Thread.currentThread());
        try {
            workers.get(index).work();
        } catch (Throwable thrown) {
            fail(-1, thrown);
        } finally {
            threads.set(index, null);
        }
    }

    boolean over() {
        return words.get(Lines.STATUS) != RUNNING;
    }

    /** Returns whether the run is over, first ending it if the caller is interrupted or the deadline has passed. */
    boolean stopping() {
        if (over()) {
            return true;
        }
        if (caller.isInterrupted()) {
            cancel("was cancelled by an interrupt.");
        } else if (nanosLeft() <= 0) {
            cancel(WaitReport.of(this));
        }
        return over();
    }

    long nanosLeft() {
        return deadlineNanos == NO_DEADLINE ? NO_DEADLINE : deadlineNanos - (System.nanoTime() - startNanos);
    }

    synchronized void cancel(String why) {
        if (open && !over()) {
            fail(-1, new IsomerException(Reason.CANCELLED, "The task graph \"" + graph.name + "\" " + why));
        }
    }

    @SuppressWarnings("ReferenceEquality")
    synchronized void fail(int task, Throwable thrown) {
        if (failure == null) {
            failure = thrown;
            failedTask = task;
        } else if (failure != thrown && task >= 0) {
            failure.addSuppressed(thrown);
        }
        stop();
    }

    void stop() {
        words.set(Lines.STATUS, OVER);
        for (int worker = 0; anyAsleep() && worker < parallelism(); worker++) {
            wake(worker);
        }
    }

    boolean anyAsleep() {
        return words.get(Lines.SLEEPERS) != 0;
    }

    void wake(int worker) {
        if (words.get(Lines.asleep(worker)) != 0 && words.compareAndSet(Lines.asleep(worker), 1, 0)) {
            LockSupport.unpark(threads.get(worker));
        }
    }

    @SuppressWarnings("ReferenceEquality")
    boolean onCaller() {
        return Thread.currentThread() == caller;
    }

    /** Holds a task open until {@code condition} completes. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback reports its own failure.
    void defer(int task, int block, int body, CompletionStage<?> condition) {
        long began = epoch;
        words.getAndIncrement(lines.seal(task));
        condition.whenComplete((_, thrown) -> resolve(began, task, block, body, thrown));
    }

    private synchronized void resolve(long began, int task, int block, int body, @Nullable Throwable thrown) {
        if (began != epoch) {
            return;
        }
        if (thrown != null) {
            fail(task, thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown);
            return;
        }
        try {
            outsider.resolve(task, block, body);
        } catch (Throwable broken) {
            fail(task, broken);
        }
        // The members of what became ready may never have turned up, so some worker that has must look.
        for (int worker = 0; worker < parallelism(); worker++) {
            if (threads.get(worker) != null) {
                wake(worker);
                return;
            }
        }
    }
}
