package dev.isomer.runtime.pool;

import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.TraceSink;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A reusable call of {@code forRange} with one element for each worker. One thread uses it at a time. */
public interface Crew {
    /** Returns whether the threads belong to one schedule, which may therefore promise them. */
    boolean dedicated();

    /** Returns whether each worker has a processor to spin on. */
    boolean maySpin();

    /**
     * Makes sure that the next run gives every element a thread at once, waiting for any other such run. Returns false if
     * it cannot: the schedule is closed, or this thread is inside a region.
     */
    boolean reserve(long nanos) throws InterruptedException, TimeoutException;

    /** Gives up the reservation, if there is one. */
    void release();

    /** Runs the region, and tells {@code sink} of any downgrade. */
    void run(TraceSink sink);

    /** A schedule that may have crews. */
    interface Source {
        /** Returns a crew whose workers run {@code loop}, or null if the threads are not Isomer's own. */
        @Nullable
        Crew crew(String label, RangeBody loop);
    }
}
