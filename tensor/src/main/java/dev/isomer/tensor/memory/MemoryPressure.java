package dev.isomer.tensor.memory;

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
 * Ordinary collections then come at least as often as they would for arrays of the same size.
 */
final class MemoryPressure {
    private static final long HEAP = Runtime.getRuntime().maxMemory();
    private static final long ALLOWANCE = Math.min(32L << 20, HEAP / 16);

    /**
     * Half of a region, which G1 makes a 2,048th of the heap. It counts such an array as a whole region, and collects when these
     * fill under half of the heap, so far less memory is touched than small arrays would need.
     */
    private static final int HUMONGOUS = Math.clamp(Long.highestOneBit(HEAP / 2048 * 2 - 1), 1 << 20, 32 << 20) / 2;

    /** After marking the old generation, G1 waits for small arrays to fill the young one, and grows the heap for large ones. */
    private static final int SMALL = 64 << 10;

    /** The next collection clears it. */
    private static WeakReference<Object> canary = new WeakReference<>(new Object());

    /** Native bytes since the last collection that are neither within the allowance nor matched by garbage. */
    private static long owed = -ALLOWANCE;

    /** The bytes of large arrays that should have brought a collection. */
    private static long humongousLeft = Runtime.getRuntime().totalMemory() / 2;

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
            humongousLeft = Runtime.getRuntime().totalMemory() / 2;
        }
        owed += Math.min(bytes, ALLOWANCE + HEAP);
        while (owed > 0 && !canary.refersTo(null)) {
            int piece = humongousLeft > 0 ? HUMONGOUS : SMALL;
            garbage = new byte[piece];
            garbage = null;
            humongousLeft -= piece;
            owed -= piece;
        }
    }
}
