package dev.isomer.compiler.machine;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.system.OperatingSystem;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A back end whose kernels are {@link NativeCode}. */
public abstract class NativeBackend implements Backend {
    /** Below this, a huge page would be mostly waste. */
    private static final long HUGE_FROM = 512L << 10;

    protected NativeBackend() {}

    @Override
    public final boolean pinsArrays() {
        return true;
    }

    @Override
    public final MemorySegment allocate(Arena arena, long bytes) {
        return bytes < HUGE_FROM
                ? Backend.super.allocate(arena, bytes)
                : OperatingSystem.host().hugePages(arena, bytes);
    }

    @Override
    public final String toString() {
        return name();
    }
}
