package dev.isomer.models.onnx;

import dev.isomer.models.onnx.ops.GraphRunner;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives each of a model's callers programs and workspaces of its own. When memory runs out, it makes do with fewer, and callers wait for
 * one. Only a run that has had the memory to itself fails for want of it.
 */
final class RunnerPool {
    private static final int MOST = Math.max(4, Runtime.getRuntime().availableProcessors());
    private static final int POLL_MILLIS = 20;

    private final Supplier<GraphRunner> factory;

    /** The most recently used is last. All fields are guarded by this. */
    private final Deque<GraphRunner> idle = new ArrayDeque<>();

    private final Map<GraphRunner, Thread> busy = new HashMap<>();

    /** The runner that has been the only one since its run began. */
    private @Nullable GraphRunner alone;

    private int allowed = MOST;
    private boolean closed;

    RunnerPool(Supplier<GraphRunner> factory) {
        this.factory = factory;
    }

    /** Does work that has no effect if it runs out of memory, and may then be done again. */
    <T> T use(BooleanSupplier cancelled, Function<GraphRunner, T> work) {
        while (true) {
            GraphRunner runner = take();
            if (runner == null) {
                if (Thread.currentThread().isInterrupted() || cancelled.getAsBoolean()) {
                    throw new IsomerException(Reason.CANCELLED, "the run was cancelled or interrupted while it waited");
                }
                continue;
            }
            try {
                runner.cancelWhen(cancelled);
                return work.apply(runner);
            } catch (IsomerException refusal) {
                if (refusal.reason() != Reason.OUT_OF_MEMORY || !shrink(runner)) {
                    throw refusal;
                }
            } finally {
                runner.cancelWhen(() -> false);
                giveBack(runner);
            }
        }
    }

    /** Returns null if none has come free after a short wait. */
    @SuppressWarnings("WaitNotInLoop") // The caller loops, and asks its condition without the lock.
    private synchronized @Nullable GraphRunner take() {
        if (closed) {
            throw new IsomerException(Reason.CLOSED, "the model has been closed");
        } else if (idle.isEmpty() && busy.size() >= allowed) {
            try {
                wait(POLL_MILLIS);
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
            }
            return null;
        }
        GraphRunner runner = idle.isEmpty() ? factory.get() : idle.removeLast();
        alone = idle.isEmpty() && busy.isEmpty() ? runner : null;
        busy.put(runner, Thread.currentThread());
        return runner;
    }

    /** Returns whether a run that ran out of memory may fit beside fewer others. */
    private synchronized boolean shrink(GraphRunner runner) {
        boolean shared = !runner.equals(alone);
        allowed = shared ? Math.max(1, idle.size() + busy.size() - 1) : MOST;
        return shared;
    }

    private synchronized void giveBack(GraphRunner runner) {
        if (idle.size() + busy.size() > allowed) {
            runner.close();
        } else {
            idle.addLast(runner);
        }
        busy.remove(runner);
        notifyAll();
    }

    /** Cancels and awaits the runs of other threads. */
    void close() {
        List<GraphRunner> all = new ArrayList<>();
        synchronized (this) {
            closed = true;
            all.addAll(idle);
            all.addAll(busy.keySet());
        }
        all.forEach(GraphRunner::close);
        awaitOthers();
    }

    private synchronized void awaitOthers() {
        boolean interrupted = false;
        while (busy.values().stream().anyMatch(thread -> !thread.equals(Thread.currentThread()))) {
            try {
                wait();
            } catch (InterruptedException _) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
