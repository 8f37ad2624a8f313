package dev.isomer.runtime.pool;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.util.Objects;

/** The contract of {@code forRange}, for all built-in schedules. They differ only in how they find helpers. */
abstract class StructuredSchedule implements Schedule {
    static final int MAX_PARALLELISM = 4096;

    private final String name;
    private final int parallelism;

    StructuredSchedule(String name, int parallelism) {
        if (parallelism < 1 || parallelism > MAX_PARALLELISM) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A schedule's parallelism must be from 1 to " + MAX_PARALLELISM + ", but is " + parallelism + ".");
        }
        this.name = name;
        this.parallelism = parallelism;
    }

    /** Asks for up to {@code region.tasks() - 1} helpers, at least one, and tells the sink if they are refused. */
    abstract void recruit(Region region, TraceSink sink);

    /** Undoes {@link #recruit}, however that ended, once nothing of the region is running. */
    void dismiss(Region region) {}

    /** Returns whether a region that starts at this depth gets helpers. Those around it have usually taken them all. */
    boolean recruitsAt(Nesting nesting) {
        return !nesting.inRegion();
    }

    @Override
    public final void forRange(String label, long n, long grain, RangeBody body) {
        run(label, n, grain, body, TraceSink.none());
    }

    /** Runs a region, and tells {@code sink} of any downgrade. */
    final void run(String label, long n, long grain, RangeBody body, TraceSink sink) {
        Objects.requireNonNull(label, "label");
        Objects.requireNonNull(body, "body");
        int tasks = tasksFor(n, grain);
        if (tasks == 0) {
            return;
        }
        Region region = new Region(label, n, tasks, body);
        Nesting nesting = Nesting.current();
        boolean shared = tasks > 1 && recruitsAt(nesting);
        nesting.enter();
        try {
            if (shared) {
                recruitOrFail(region, sink);
            }
            region.lead();
        } finally {
            nesting.leave();
            if (shared) {
                dismiss(region);
            }
        }
        region.throwIfFailed();
    }

    /** Some helpers may be running when a strict sink throws, so its exception has to wait for them like any other. */
    final void recruitOrFail(Region region, TraceSink sink) {
        try {
            recruit(region, sink);
        } catch (Throwable failure) {
            region.fail(failure);
        }
    }

    /** Reports that a region gets only {@code workers} threads, the caller included. */
    final void downgrade(TraceSink sink, int workers, String reason) {
        if (sink.enabled()) {
            sink.accept(new TraceEvent.Downgrade(name, workers == 1 ? "sequential" : workers + " workers", reason));
        }
    }

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final int parallelism() {
        return parallelism;
    }

    @Override
    public final String toString() {
        return name;
    }
}
