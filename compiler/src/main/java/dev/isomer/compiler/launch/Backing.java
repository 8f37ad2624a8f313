package dev.isomer.compiler.launch;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What holds an operand's bytes. Code needs more care for each than for the one before. */
public enum Backing {
    NATIVE,

    /** A file, which may shrink while it is mapped, or {@linkplain BufferViews what may be one}. */
    MAPPED,

    /** An array, which the collector may move. */
    HEAP;

    /** Memory that this thread may use is memory that any worker may. It is never started. */
    private static final Thread STRANGER = new Thread(() -> {}, "isomer-stranger");

    public static Backing of(MemorySegment memory) {
        return !memory.isNative() ? HEAP : memory.isMapped() || BufferViews.contains(memory) ? MAPPED : NATIVE;
    }

    /** Returns the one that needs the most care. */
    static Backing of(MemorySegment[] operands) {
        Backing most = NATIVE;
        for (MemorySegment operand : operands) {
            Backing backing = of(operand);
            most = backing.compareTo(most) > 0 ? backing : most;
        }
        return most;
    }

    /** Returns whether only one thread may use this memory. */
    static boolean confined(MemorySegment memory) {
        return !memory.isAccessibleBy(STRANGER);
    }

    /** Returns why this is not memory that any worker may use on any target at any time, or null if it is. */
    public static @Nullable String obstacle(MemorySegment memory) {
        return switch (of(memory)) {
            case HEAP -> "it is on the Java heap";
            case MAPPED -> "it is a mapped file, which would crash compiled code if it shrank or could not be read";
            case NATIVE -> confined(memory) ? "its arena is confined to one thread" : null;
        };
    }
}
