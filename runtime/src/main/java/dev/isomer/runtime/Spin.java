package dev.isomer.runtime;

/** A busy wait with a time limit. A short wait never reads the clock, which costs as much as a cache miss. */
final class Spin {
    private static final int TURNS_PER_READING = 64;

    private final long limitNanos;
    private int turns;
    private long startNanos;

    Spin(long limitNanos) {
        this.limitNanos = limitNanos;
    }

    /** Pauses for a moment, and returns whether there is time left. */
    boolean again() {
        Thread.onSpinWait();
        if (++turns % TURNS_PER_READING != 0) {
            return true;
        }
        long now = System.nanoTime();
        if (turns == TURNS_PER_READING) {
            startNanos = now;
        }
        return now - startNanos < limitNanos;
    }
}
