package dev.isomer.compiler.launch;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** One phase as the body of a region. A chunk of the region says only that a worker has turned up. */
final class PhaseRun implements RangeBody, BooleanSupplier {
    private static final int SHUT = Integer.MIN_VALUE;

    private final Phase phase;
    private final BooleanSupplier cancelled;
    private final Thread caller = Thread.currentThread();

    /** Workers count themselves in and out. The caller shuts the entrance before it gives up the frame. */
    private final AtomicInteger entered = new AtomicInteger();

    /** Raising it publishes a worker's stores, whatever ordering a user's schedule has. */
    private final AtomicInteger left = new AtomicInteger();

    PhaseRun(Phase phase, BooleanSupplier cancelled) {
        this.phase = phase;
        this.cancelled = cancelled;
    }

    void run(String label, Schedule schedule) {
        if (phase.blocks() == 0) {
            return;
        }
        phase.reset();
        try {
            schedule.forRange(label, phase.blocks(), phase.blocks() / phase.members(), this);
        } finally {
            // A user's schedule might return early. Its stragglers must not run on in a frame that is reused.
            int arrivals = entered.getAndSet(SHUT);
            while (left.get() < arrivals) {
                LockSupport.parkNanos(10_000);
            }
        }
        if (!phase.allClaimed()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the schedule " + schedule.name() + " returned before it had run " + label);
        }
    }

    @Override
    public void run(long start, long end) {
        int worker = entered.getAndIncrement();
        if (worker < 0) {
            return;
        }
        try {
            if (worker < phase.members()) {
                phase.run(worker, worker, this);
            }
        } finally {
            left.incrementAndGet();
        }
    }

    @Override
    public boolean getAsBoolean() {
        return caller.isInterrupted() || cancelled.getAsBoolean();
    }
}
