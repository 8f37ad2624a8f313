package dev.isomer.runtime.trace;

import dev.isomer.runtime.TraceEvent;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Gives each worker of a trace a lane. Slices in one lane must nest and threads may share a name, so a thread that
 * reports its own work gets its id. Work reported on another's behalf joins the last lane of that name.
 */
public final class TraceLanes {
    /** There may be a virtual thread for every request. A lane that is forgotten is named again at its next event. */
    public static final int REMEMBERED = 8192;

    private final Map<String, Long> byWorker = new HashMap<>();
    private final Set<Long> named = new HashSet<>();

    /** Counts down, away from thread ids. */
    private long spare = Integer.MAX_VALUE;

    public long of(String worker) {
        if (byWorker.size() > REMEMBERED || named.size() > REMEMBERED) {
            byWorker.clear();
            named.clear();
        }
        if (worker.equals(TraceEvent.currentWorker())) {
            byWorker.put(worker, Thread.currentThread().threadId());
        }
        return byWorker.computeIfAbsent(worker, _ -> spare--);
    }

    /** Returns true the first time that it is asked about a lane. */
    public boolean needsName(long lane) {
        return named.add(lane);
    }
}
