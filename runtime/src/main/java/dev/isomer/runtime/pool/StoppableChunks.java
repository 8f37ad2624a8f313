package dev.isomer.runtime.pool;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.StoppableRangeBody;
import java.util.Objects;
import java.util.function.BooleanSupplier;

/** The chunks of one region, which share a flag that stops them. It is in the body, so it works on any schedule. */
public final class StoppableChunks implements RangeBody, BooleanSupplier, StopListener {
    private final Thread caller = Thread.currentThread();
    private final StoppableRangeBody body;

    /** Any thread sets it, and none clears it. Until then it is only read, and so stays in every worker's cache. */
    private volatile boolean stopped;

    private StoppableChunks(StoppableRangeBody body) {
        this.body = Objects.requireNonNull(body, "body");
    }

    public static void runOn(Schedule schedule, String label, long n, long grain, StoppableRangeBody body) {
        StoppableChunks chunks = new StoppableChunks(body);
        schedule.forRange(label, n, grain, chunks);
        // Work was skipped, though the schedule saw no reason: it ignores interrupts, or a body cleared one.
        if (chunks.stopped) {
            throw new IsomerException(Reason.CANCELLED, "The region \"" + label + "\" was stopped before its end.");
        }
    }

    @Override
    public void run(long start, long end) throws Exception {
        try {
            if (!getAsBoolean()) {
                body.run(start, end, this);
            }
        } catch (Throwable failure) {
            stop();
            throw failure;
        }
    }

    @Override
    public boolean getAsBoolean() {
        if (stopped) {
            return true;
        } else if (caller.isInterrupted()) {
            stop();
            return true;
        }
        return false;
    }

    @Override
    public void stop() {
        stopped = true;
    }
}
