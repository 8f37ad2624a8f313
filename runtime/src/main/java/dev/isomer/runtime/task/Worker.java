package dev.isomer.runtime.task;

import dev.isomer.runtime.pool.Spin;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One worker's loop. It takes first the task that it has just made ready, then tasks of which it is a member, and then,
 * rather than sit idle, any block of its groups. Only the thread in {@link #work} touches these fields.
 *
 * <p>Gangs cannot deadlock: their members are fixed, and every worker meets them in the queue's order.
 */
final class Worker<S> {
    private static final ThreadLocal<@Nullable Run<?>> CURRENT = new ThreadLocal<>();
    private static final int NONE = -1;

    private final Run<S> run;
    private final GraphShape shape;
    private final Lines lines;
    private final AtomicLongArray words;
    private final AtomicIntegerArray queue;
    private final int index;
    private final Spin spin = new Spin(0);

    // Positions in the queue.
    private int memberCursor;
    private int spareCursor;
    private int tail;

    /** A task of one block that this worker runs next without publishing it, which keeps a chain on one core. */
    private int kept = NONE;

    private boolean interrupted;

    /** The worker whose index is the parallelism stands for all other threads: it publishes, and runs nothing. */
    Worker(Run<S> run, int index) {
        this.run = run;
        this.index = index;
        shape = run.shape;
        lines = run.lines;
        words = run.words;
        queue = run.queue;
    }

    static boolean currentIsStopping() {
        Run<?> current = CURRENT.get();
        return current != null && current.stopping();
    }

    void reset() {
        memberCursor = 0;
        spareCursor = 0;
        tail = 0;
        kept = NONE;
        interrupted = false;
    }

    void work() {
        reset();
        if (run.recorder != null) {
            run.recorder.arrive(index);
        }
        Run<?> outer = CURRENT.get();
        CURRENT.set(run);
        try {
            while (!run.stopping()) {
                if (!step()) {
                    await(NONE, 0);
                }
            }
        } finally {
            CURRENT.set(outer);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Runs a block or passes an entry of the queue, or returns false if there is neither. */
    private boolean step() {
        if (kept != NONE) {
            int task = kept;
            kept = NONE;
            execute(task, 0, 0);
            return true;
        }
        int task = queue.get(memberCursor) - 1;
        if (task != NONE) {
            if (shape.gang(task)) {
                memberCursor++;
                join(task);
            } else {
                int block = run.placement.seat(task, 0, index) < 0 ? NONE : claim(task);
                if (block == NONE || block == shape.blocks[task] - 1) {
                    memberCursor++;
                }
                execute(task, block, 0);
            }
            return true;
        }
        while (spareCursor < memberCursor) {
            task = queue.get(spareCursor) - 1;
            boolean spare = !shape.gang(task)
                    && run.placement.serves(task, index)
                    && run.placement.seat(task, 0, index) < 0
                    && words.get(lines.claim(task)) < shape.blocks[task];
            if (spare) {
                execute(task, claim(task), 0);
                return true;
            }
            spareCursor++;
        }
        return false;
    }

    private int claim(int task) {
        long ticket = words.getAndIncrement(lines.claim(task));
        return ticket < shape.blocks[task] ? (int) ticket : NONE;
    }

    /** Runs this worker's share of a gang, in rounds of as many blocks as there are seats. A round starts together. */
    private void join(int task) {
        int width = run.placement.width(task);
        for (int body = 0; body < shape.bodies(task); body++) {
            int seat = run.placement.seat(task, body, index);
            for (int block = seat; seat >= 0 && block < shape.blocks[task]; block += width) {
                long arrivals = (long) Math.min(block - seat + width, shape.blocks[task]) * shape.bodies(task);
                if (words.incrementAndGet(lines.claim(task)) == arrivals) {
                    wakeMembers(task, null);
                }
                await(lines.claim(task), arrivals);
                if (run.stopping()) {
                    return;
                }
                execute(task, block, body);
            }
        }
    }

    @SuppressWarnings({"unchecked", "NullAway"}) // Every body accepts an S, and the state is set throughout a run.
    private void execute(int task, int block, int body) {
        if (block == NONE) {
            return;
        }
        Object code = run.graph.bodies[shape.firstBody[task] + body];
        Recorder recorder = run.recorder;
        if (recorder != null) {
            recorder.start(index, task, block, body);
        }
        try {
            if (shape.is(task, GraphShape.DEFERRED)) {
                CompletionStage<?> condition = ((DeferredBody<S>) code).run(run.state, index, block);
                run.defer(
                        task,
                        block,
                        body,
                        Objects.requireNonNull(condition, "A deferred body returned null, not a stage."));
            } else if (code instanceof Helpers.Body<?> parallel) {
                run.helpers(task).join(run, task, (Helpers.Body<S>) parallel, run.state);
            } else {
                ((TaskBody<S>) code).run(run.state, index, block);
            }
        } catch (Throwable thrown) {
            interrupted |= thrown instanceof InterruptedException;
            run.fail(task, thrown);
            if (recorder != null) {
                recorder.add(index, JournalEntry.Kind.FAIL, task, block, body);
            }
            return;
        }
        if (recorder != null) {
            recorder.add(index, JournalEntry.Kind.END, task, block, body);
        }
        if (run.executions(task) == 1 || words.decrementAndGet(lines.completion(task)) == 0) {
            if (recorder != null) {
                recorder.capture(task, true);
            }
            if (!shape.is(task, GraphShape.DEFERRED) || words.decrementAndGet(lines.seal(task)) == 0) {
                complete(task);
            }
        }
    }

    void resolve(int task, int block, int body) {
        if (run.recorder != null) {
            run.recorder.add(index, JournalEntry.Kind.RESOLVE, task, block, body);
        }
        if (words.decrementAndGet(lines.seal(task)) == 0) {
            complete(task);
        }
    }

    private void complete(int task) {
        if (run.finished != null) {
            run.finished[task] = true;
        }
        int first = shape.firstSuccessor[task];
        int end = shape.firstSuccessor[task + 1];
        if (first == end && words.decrementAndGet(Lines.LAST_TASKS) == 0) {
            run.stop();
        }
        for (int edge = first; edge < end; edge++) {
            int next = shape.successors[edge];
            if (shape.producers[next] == 1 || words.decrementAndGet(lines.completion(next)) == run.executions(next)) {
                publish(next);
            }
        }
    }

    void publish(int task) {
        Recorder recorder = run.recorder;
        if (recorder != null) {
            recorder.capture(task, false);
        }
        boolean idle = kept == NONE && index < run.parallelism() && queue.get(memberCursor) == 0;
        if (idle && run.executions(task) == 1 && run.placement.serves(task, index)) {
            kept = task;
            if (recorder != null) {
                recorder.add(index, JournalEntry.Kind.KEEP, task, 0, 0);
            }
            return;
        }
        tail = Math.max(tail, memberCursor);
        while (queue.get(tail) != 0 || !queue.compareAndSet(tail, 0, task + 1)) {
            tail++;
        }
        if (recorder != null && shape.gang(task)) {
            recorder.add(index, JournalEntry.Kind.ADMIT, task, tail, 0);
        }
        tail++;
        wakeMembers(task, recorder);
    }

    private void wakeMembers(int task, @Nullable Recorder recorder) {
        if (recorder == null && !run.anyAsleep()) {
            return;
        }
        for (int body = 0; body < shape.bodies(task); body++) {
            for (int seat = 0; seat < run.placement.width(task); seat++) {
                int member = run.placement.member(task, body, seat);
                run.wake(member);
                if (recorder != null) {
                    recorder.add(index, JournalEntry.Kind.WAKE, task, member, 0);
                }
            }
        }
    }

    /** Waits until the run stops or {@code word} reaches {@code count}; with no word, until the queue grows. */
    private void await(int word, long count) {
        spin.restart(run.spinNanos);
        while (waiting(word, count)) {
            if (!spin.again()) {
                sleep(word, count);
                spin.restart(run.spinNanos);
            }
        }
    }

    private boolean waiting(int word, long count) {
        return (word == NONE ? queue.get(memberCursor) == 0 : words.get(word) < count) && !run.stopping();
    }

    private void sleep(int word, long count) {
        words.getAndIncrement(Lines.SLEEPERS);
        words.set(Lines.asleep(index), 1);
        // Parking does nothing while the status is set. Only the caller's interrupt cancels the run.
        interrupted |= !run.onCaller() && Thread.interrupted();
        if (waiting(word, count)) {
            if (run.deadlineNanos == Run.NO_DEADLINE) {
                LockSupport.park(run);
            } else {
                LockSupport.parkNanos(run, run.nanosLeft());
            }
        }
        words.set(Lines.asleep(index), 0);
        words.getAndDecrement(Lines.SLEEPERS);
    }
}
