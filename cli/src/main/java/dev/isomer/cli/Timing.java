package dev.isomer.cli;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Clocks and medians. */
final class Timing {
    private static final Duration WARM_UP = Duration.ofMillis(500);

    private Timing() {}

    /** Returns a count per second, or 0 for a count of 0. */
    static double rate(long count, Duration time) {
        return count * 1e9 / Math.max(1, time.toNanos());
    }

    /** Returns the seconds that each call took: at least {@code calls} of them, and as many as {@code budget} holds. */
    static List<Double> repeat(Runnable work, int calls, Duration budget) {
        List<Double> seconds = new ArrayList<>();
        long end = System.nanoTime() + budget.toNanos();
        while (seconds.size() < calls || System.nanoTime() - end < 0) {
            long start = System.nanoTime();
            work.run();
            seconds.add(Math.max(1, System.nanoTime() - start) / 1e9);
        }
        return seconds;
    }

    /** Returns the median seconds of so many calls, after a warm-up. */
    static double warmMedian(Runnable work, int calls) {
        repeat(work, 1, WARM_UP);
        return median(repeat(work, calls, Duration.ZERO));
    }

    static double median(List<Double> values) {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }
}
