package dev.isomer.tensor.engine;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * Allocates native memory that the collector frees, and lets the collector feel its weight.
 *
 * <p>HotSpot collects when the heap fills, and a tensor of megabytes is a few dozen bytes there. The JDK asks for a full
 * collection only at the limit of direct memory, and {@code -XX:+DisableExplicitGC} makes it fail instead. So once a
 * program has taken {@link #ALLOWANCE} bytes since the last collection, each further byte also costs a byte of heap garbage.
 * Ordinary young collections then come as often as they would for arrays of the same size.
 */
final class MemoryPressure {
    private static final long HEAP = Runtime.getRuntime().maxMemory();
    private static final long ALLOWANCE = Math.min(32L << 20, HEAP / 16);

    /** Well below what G1 counts as humongous. Such arrays bypass the young generation, and may grow the heap instead. */
    private static final int PIECE = 64 << 10;

    /** The next collection clears it. */
    private static WeakReference<Object> canary = new WeakReference<>(new Object());

    /** Native bytes since the last collection that are neither within the allowance nor matched by garbage. */
    private static long owed = -ALLOWANCE;

    /** The store keeps the JIT compiler from removing the allocation. */
    @SuppressWarnings("UnusedVariable")
    private static volatile byte @Nullable [] garbage;

    private MemoryPressure() {}

    /** Returns zeroed memory, or throws {@link OutOfMemoryError} at the limit of direct memory. */
    static MemorySegment allocate(long bytes, long alignment) {
        add(bytes + alignment);
        try {
            return Arena.ofAuto().allocate(bytes, alignment);
        } catch (OutOfMemoryError limit) {
            // The limit may be far below the young generation's size.
            add(ALLOWANCE + HEAP);
            return Arena.ofAuto().allocate(bytes, alignment);
        }
    }

    /** Makes as much garbage as is owed, but none after a collection. */
    private static synchronized void add(long bytes) {
        if (canary.refersTo(null)) {
            canary = new WeakReference<>(new Object());
            owed = -ALLOWANCE;
        }
        for (owed += Math.min(bytes, ALLOWANCE + HEAP); owed >= PIECE && !canary.refersTo(null); owed -= PIECE) {
            garbage = new byte[PIECE];
        }
    }
}
