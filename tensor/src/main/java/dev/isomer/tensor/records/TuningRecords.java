package dev.isomer.tensor.records;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.TraceEvent.Downgrade;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a tuning file holds for one CPU and target. A record is checked when a kernel first asks for it. Thread-safe. */
public final class TuningRecords {
    /**
     * One record.
     *
     * @param place where it lies, in the words of a notice
     * @param form the fingerprint of the algorithm, among its spec's forms, that it schedules
     */
    public record Entry(String place, long form, Snapshot schedule) {}

    private final Map<TuningKey, Entry> entries;
    private final CostConstants costs;

    /** Both are guarded by {@code this}. */
    private final Set<Downgrade> skipped;

    private @Nullable Consumer<Downgrade> listener;

    TuningRecords(Map<TuningKey, Entry> entries, CostConstants costs, List<Downgrade> skipped) {
        this.entries = entries;
        this.costs = costs;
        this.skipped = new LinkedHashSet<>(skipped);
    }

    /** Returns those of a context that has no tuning file. */
    public static TuningRecords none() {
        return new TuningRecords(Map.of(), CostConstants.detected(), List.of());
    }

    /** Returns the calibrated constants, with the detected ones for any that the file lacks. */
    public CostConstants costs() {
        return costs;
    }

    /** Returns what has been skipped so far. */
    public synchronized List<Downgrade> skipped() {
        return List.copyOf(skipped);
    }

    /** Tells {@code notices} once of each thing that was or will be skipped. Unlike a sink, that turns on no timing. */
    public synchronized void listen(Consumer<Downgrade> notices) {
        listener = notices;
        skipped.forEach(notices);
    }

    /** Notes that a record is not followed, and returns the event that says why. */
    public synchronized Downgrade skip(Entry entry, String why) {
        Downgrade notice = skipping("a tuning record", entry.place() + ": " + why);
        if (skipped.add(notice) && listener != null) {
            listener.accept(notice);
        }
        return notice;
    }

    static Downgrade skipping(String what, String why) {
        return new Downgrade(
                what, "the planner's choice", why.lines().findFirst().orElse(""));
    }

    public boolean isEmpty() {
        return entries.isEmpty();
    }

    public Map<TuningKey, Entry> entries() {
        return entries;
    }

    /** Returns the record of a kernel, or null. */
    public @Nullable Entry entry(TuningKey key) {
        return entries.get(key);
    }
}
