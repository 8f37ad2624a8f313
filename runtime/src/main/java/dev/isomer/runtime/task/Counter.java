package dev.isomer.runtime.task;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** A count that only rises, such as of bytes read, for whose thresholds a {@link DeferredBody} can wait. Thread-safe. */
public final class Counter {
    private final TreeMap<Long, CompletableFuture<Long>> thresholds = new TreeMap<>();
    private long count;

    /** Creates a counter at zero. */
    public Counter() {}

    /** Raises the count, and completes on this thread the stages whose thresholds it reaches. */
    public void add(long amount) {
        Map<Long, CompletableFuture<Long>> reached;
        synchronized (this) {
            if (amount < 0 || count + amount < 0) {
                throw GraphShape.invalid(
                        "A counter only rises, within 63 bits, so " + amount + " cannot be added to " + count + ".");
            }
            count += amount;
            reached = new TreeMap<>(thresholds.headMap(count, true));
            thresholds.headMap(count, true).clear();
        }
        reached.forEach((threshold, stage) -> stage.complete(threshold));
    }

    /** Returns a stage that completes, with {@code threshold}, once the count is at least that. */
    public synchronized CompletionStage<Long> reaches(long threshold) {
        return count >= threshold
                ? CompletableFuture.completedStage(threshold)
                : thresholds
                        .computeIfAbsent(threshold, _ -> new CompletableFuture<>())
                        .minimalCompletionStage();
    }
}
