package dev.isomer.compiler.system;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** What emitted code needs of the system that it runs on. */
public interface OperatingSystem {
    /** Returns the one that this JVM runs on. It needs native access. */
    static OperatingSystem host() {
        return new Linux();
    }

    /** Returns {@code code} in executable pages, which are unmapped with {@code arena}. */
    MemorySegment executable(Arena arena, byte[] code);

    /** Returns zeroed memory in huge pages, or in ordinary ones if the system has none to give. */
    MemorySegment hugePages(Arena arena, long bytes);

    /** Drops the pages of zeroed memory from {@code malloc}, so that they come back, as zeros, in huge pages. */
    void enlargePages(MemorySegment zeros);

    /** Returns what the CPU has, which must be an AArch64 one. */
    Set<ArmFeature> armFeatures();
}
