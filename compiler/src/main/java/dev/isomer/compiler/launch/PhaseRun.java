package dev.isomer.compiler.launch;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * One phase of one launch, as the body of a region.
 *
 * <p>Each worker has a contiguous range of blocks, so that its prefetches run on into its own next block, and helps with
 * the other ranges when its own is done. A chunk of the region therefore says only that a worker has turned up, and any
 * one of them can finish the phase.
 */
final class PhaseRun implements RangeBody {
    /** Workers look for an interrupt of the caller about this often, in grains of work: every few milliseconds. */
    private static final long GRAINS_A_STRETCH = 8192;

    private static final int SHUT = Integer.MIN_VALUE;

    private final Code code;
    private final Frame frame;
    private final int phase;
    private final long blocks;
    private final int workers;
    private final long stretch;
    private final BooleanSupplier cancelled;
    private final Thread caller = Thread.currentThread();

    /** Workers count themselves in and out. The caller shuts the entrance before it gives up the frame. */
    private final AtomicInteger entered = new AtomicInteger();

    private final AtomicInteger left = new AtomicInteger();
    private volatile boolean stopped;

    PhaseRun(Code code, Frame frame, int phase, long blocks, int workers, long grains, BooleanSupplier cancelled) {
        this.cancelled = cancelled;
        this.code = code;
        this.frame = frame;
        this.phase = phase;
        this.blocks = blocks;
        this.workers = workers;
        this.stretch = Math.max(1, blocks / Math.max(1, grains / GRAINS_A_STRETCH));
    }

    private long start(int range) {
        return blocks / workers * range + Math.min(range, blocks % workers);
    }

    void run(String label, Schedule schedule) {
        if (blocks == 0) {
            return;
        }
        for (int range = 0; range < workers; range++) {
            frame.setTicket(range, start(range));
        }
        try {
            schedule.forRange(label, blocks, blocks / workers, this);
        } finally {
            // A user's schedule might return early. Its stragglers must not run on in a frame that is reused.
            int arrivals = entered.getAndSet(SHUT);
            while (left.get() < arrivals) {
                LockSupport.parkNanos(10_000);
            }
        }
        for (int range = 0; range < workers; range++) {
            if (frame.ticket(range) < start(range + 1)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "the schedule " + schedule.name() + " returned before it had run " + label);
            }
        }
    }

    @Override
    public void run(long start, long end) {
        int worker = entered.getAndIncrement();
        if (worker < 0) {
            return;
        }
        try {
            if (worker < workers) {
                work(worker);
            }
        } catch (RuntimeException | Error failure) {
            stopped = true;
            throw failure;
        } finally {
            left.incrementAndGet();
        }
    }

    private void work(int worker) {
        for (int i = 0; i < workers; i++) {
            int range = (worker + i) % workers;
            long end = start(range + 1);
            for (long next = frame.ticket(range); next < end && !stopped; next = frame.ticket(range)) {
                if (caller.isInterrupted()) {
                    throw new IsomerException(Reason.CANCELLED, "the thread that launched the kernel was interrupted");
                } else if (cancelled.getAsBoolean()) {
                    throw new IsomerException(Reason.CANCELLED, "the kernel's owner was closed while it ran");
                }
                code.run(phase, frame, worker, range, Math.min(end, next + stretch));
            }
        }
    }
}
