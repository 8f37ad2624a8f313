package dev.isomer.runtime.pool;

/** A busy wait with a time limit. A short wait never reads the clock, which costs as much as a cache miss. */
public final class Spin {
    /**
     * The longest wait that work can earn. Under a hypervisor, Linux often wakes a parked thread on its waker's processor and
     * leaves the two there for milliseconds, so after long work a long wait is cheaper than parking.
     */
    public static final long LONGEST_NANOS = 4_000_000;

    /** From here on it offers its processor to other threads, one of which may be the one that it waits for. */
    private static final long YIELD_NANOS = 50_000;

    private static final int TURNS_PER_READING = 64;

    private long limitNanos;
    private int turns;
    private long startNanos;

    /** Begins a wait. */
    public Spin(long limitNanos) {
        this.limitNanos = limitNanos;
    }

    /** Begins another wait, with nothing allocated. */
    public void restart(long limitNanos) {
        this.limitNanos = limitNanos;
        turns = 0;
    }

    /** Pauses for a moment, and returns whether there is time left. */
    @SuppressWarnings("ThreadPriorityCheck") // Nothing depends on the yield but speed.
    public boolean again() {
        Thread.onSpinWait();
        if (++turns % TURNS_PER_READING != 0) {
            return true;
        }
        long now = System.nanoTime();
        if (turns == TURNS_PER_READING) {
            startNanos = now;
        }
        if (now - startNanos > YIELD_NANOS) {
            Thread.yield();
        }
        return now - startNanos < limitNanos;
    }
}
