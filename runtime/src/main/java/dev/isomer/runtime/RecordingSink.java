package dev.isomer.runtime;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Keeps the first events that arrive, up to a capacity, and counts the rest. Thread-safe. */
public final class RecordingSink implements TraceSink {
    private static final int DEFAULT_CAPACITY = 1 << 16;

    private final int capacity;
    private final List<TraceEvent> events = new ArrayList<>();
    private long dropped;

    /** Creates a sink that keeps 65,536 events. */
    public RecordingSink() {
        this(DEFAULT_CAPACITY);
    }

    /** Creates a sink that keeps {@code capacity} events. Memory is taken as they arrive. */
    public RecordingSink(int capacity) {
        if (capacity < 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "A recording's capacity must be at least 1, but is " + capacity + ".");
        }
        this.capacity = capacity;
    }

    @Override
    public synchronized void accept(TraceEvent event) {
        if (events.size() < capacity) {
            events.add(event);
        } else {
            dropped++;
        }
    }

    @Override
    public boolean enabled() {
        return true;
    }

    /** Returns a snapshot of the events, in order of arrival. */
    public List<TraceEvent> events() {
        return events(TraceEvent.class);
    }

    /** Returns a snapshot of the events of one type, in order of arrival. */
    public synchronized <E extends TraceEvent> List<E> events(Class<E> type) {
        List<E> matches = new ArrayList<>();
        for (TraceEvent event : events) {
            if (type.isInstance(event)) {
                matches.add(type.cast(event));
            }
        }
        return Collections.unmodifiableList(matches);
    }

    /** Returns how many events arrived while the recording was full. */
    public synchronized long dropped() {
        return dropped;
    }

    /** Forgets all events, and the count of those dropped. */
    public synchronized void clear() {
        events.clear();
        dropped = 0;
    }
}
