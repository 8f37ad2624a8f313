package dev.isomer.runtime.pool;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code forRange}: its chunks, who has claimed them, and how it failed.
 *
 * <p>Chunk 0 is the caller's; the rest go by ticket. Every chunk is claimed exactly once, even after a failure, when
 * it is skipped. The caller waits only when the tickets are gone, so it waits only for helpers that hold one. A helper
 * that comes late finds no ticket and leaves or, if the region has been {@link #open opened} again, joins that call.
 *
 * <p>Ordering: the post, the executor or {@link #open} publishes the caller's writes to a helper, which reads none before it
 * has a ticket. Each helper's volatile subtraction from {@code pending} publishes its own, native code's included, and the
 * caller acquires them by reading 0.
 *
 * <p>The counters lie beside the fields that a helper must read anyway: joining costs it one cache miss rather than
 * three, and the caller spins on {@code pending} only once nobody needs {@code ticket}.
 */
final class Region {
    /** Longer than a helper spins: a caller that parks lets its helpers park too, and the next region pays again. */
    private static final long CALLER_SPIN_NANOS = 200_000;

    private static final RangeBody FINISHED = new Finished();
    private static final VarHandle TICKET;
    private static final VarHandle PENDING;

    static {
        try {
            TICKET = MethodHandles.lookup().findVarHandle(Region.class, "ticket", long.class);
            PENDING = MethodHandles.lookup().findVarHandle(Region.class, "pending", int.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    private Thread caller = Thread.currentThread();
    private final String label;
    private final int tasks;
    private final long shortLength;
    private final int longChunks;

    /** Replaced by the caller at the end, so that a task stuck in an executor's queue keeps no data alive. */
    private RangeBody body;

    /** The next chunk to claim. Any worker adds to it atomically. */
    @SuppressWarnings("UnusedVariable")
    private long ticket = 1;

    /** Chunks not yet accounted for. Each worker subtracts its own atomically, which publishes their writes. */
    private int pending;

    /** The caller sets it and then reads {@code pending}; a helper does the reverse. All four are volatile, so one sees the other. */
    private volatile boolean callerParked;

    private volatile @Nullable Throwable failure;

    /** Where this region is posted. Written by the caller before the post publishes it. */
    private @Nullable RegionBoard board;

    private int slot;

    /**
     * Whether the body looks for an interrupt itself, as a task graph's workers do. Its chunks wait for one another, so one
     * that was skipped would leave the rest waiting. Written before the tickets are issued.
     */
    private boolean standing;

    /** The caller's own. */
    private @Nullable Spin spin;

    Region(String label, long n, int tasks, RangeBody body) {
        this.label = label;
        this.tasks = tasks;
        this.body = body;
        shortLength = n / tasks;
        longChunks = (int) (n - shortLength * tasks);
        pending = tasks;
    }

    /** Readies this region for a call by the current thread. It has no tickets until {@link #open}. */
    void renew(RangeBody body) {
        // No ticket is left to claim, so no helper reads the plain fields below until open() publishes them.
        TICKET.setVolatile(this, (long) tasks);
        this.body = body;
        standing = true;
        caller = Thread.currentThread();
        pending = tasks;
        callerParked = false;
        failure = null;
        board = null;
    }

    /** Issues the tickets of a renewed region. It must be posted first, or a late helper could clear the wrong slot. */
    void open() {
        TICKET.setVolatile(this, 1L);
    }

    int tasks() {
        return tasks;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean onCaller() {
        return Thread.currentThread() == caller;
    }

    /** Names the slot that whoever claims the last chunk must clear. */
    void postedAt(@Nullable RegionBoard board, int slot) {
        this.board = board;
        this.slot = slot;
    }

    /** Does the caller's share, and returns when no chunk is running. */
    void lead() {
        long start = tasks == 1 ? 0 : System.nanoTime();
        runChunk(0);
        int own = tasks == 1 ? 1 : 1 + runUnclaimed();
        if (own < tasks && (int) PENDING.getAndAdd(this, -own) != own) {
            awaitHelpers(start);
        }
        body = FINISHED;
    }

    /** Does a helper's share, which may be nothing. */
    void help() {
        int own = runUnclaimed();
        if (own > 0 && (int) PENDING.getAndAdd(this, -own) == own && callerParked) {
            LockSupport.unpark(caller);
        }
    }

    private int runUnclaimed() {
        int claimed = 0;
        while (true) {
            long chunk = (long) TICKET.getAndAdd(this, 1L);
            if (chunk >= tasks) {
                return claimed;
            }
            claimed++;
            boolean last = chunk == tasks - 1;
            if (last && board != null) {
                board.clear(slot);
            }
            runChunk((int) chunk);
            if (last) {
                return claimed;
            }
        }
    }

    private void runChunk(int chunk) {
        try {
            if (standing ? failure == null : !stopped()) {
                long start = chunk * shortLength + Math.min(chunk, longChunks);
                body.run(start, start + shortLength + (chunk < longChunks ? 1 : 0));
            }
        } catch (Throwable thrown) {
            fail(thrown);
        }
    }

    /** Returns whether the region has failed, counting an interrupt of the caller as a failure. */
    private boolean stopped() {
        if (failure == null && caller.isInterrupted()) {
            cancel();
        }
        return failure != null;
    }

    private void awaitHelpers(long start) {
        if (spin == null) {
            spin = new Spin(0);
        }
        spin.restart(CALLER_SPIN_NANOS + Math.min((System.nanoTime() - start) / 2, Spin.LONGEST_NANOS));
        do {
            if ((int) PENDING.getAcquire(this) == 0) {
                return;
            }
        } while (spin.again());
        callerParked = true;
        boolean interrupted = false;
        while ((int) PENDING.getVolatile(this) != 0) {
            LockSupport.park(this);
            // Parking does nothing while the status is set.
            if (Thread.interrupted()) {
                interrupted = true;
                cancel();
            }
        }
        if (interrupted) {
            caller.interrupt();
        }
    }

    private synchronized void cancel() {
        if (failure == null) {
            stopWith(cancellation(null));
        }
    }

    private void stopWith(Throwable first) {
        failure = first;
        if (body instanceof StopListener listener) {
            listener.stop();
        }
    }

    private IsomerException cancellation(@Nullable Throwable cause) {
        return new IsomerException(
                Reason.CANCELLED, "The region \"" + label + "\" was cancelled by an interrupt.", cause);
    }

    /** Records a failure of the current thread. Unstarted chunks are then skipped. */
    @SuppressWarnings("ReferenceEquality")
    synchronized void fail(Throwable thrown) {
        if (thrown instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
        Throwable first = failure;
        if (first == null) {
            stopWith(thrown);
        } else if (first != thrown) {
            first.addSuppressed(thrown);
        }
    }

    /** Throws the first failure, if any. The caller calls this after {@link #lead}. */
    void throwIfFailed() {
        Throwable first = stopped() ? failure : null;
        if (first == null) {
            return;
        }
        if (first instanceof RuntimeException unchecked) {
            throw unchecked;
        }
        if (first instanceof Error error) {
            throw error;
        }
        IsomerException wrapped = first instanceof InterruptedException
                ? cancellation(first)
                : new IsomerException(Reason.BODY_FAILED, "The region \"" + label + "\" failed: " + first, first);
        for (Throwable later : first.getSuppressed()) {
            wrapped.addSuppressed(later);
        }
        throw wrapped;
    }

    /** A class rather than a lambda, whose linkage would cost milliseconds at start-up. */
    private static final class Finished implements RangeBody {
        @Override
        public void run(long start, long end) {
            throw new AssertionError("a finished region has no chunks left");
        }
    }
}
