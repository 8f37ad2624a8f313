package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** What emitted code needs of the system that it runs on. */
public interface OperatingSystem {
    /** How a function gets its arguments, and which registers it preserves. */
    enum CallingConvention {
        /** System V's on x86-64, and AAPCS64 on AArch64. */
        STANDARD,
        /** Microsoft's for x64. */
        WINDOWS
    }

    /**
     * Returns the one that this JVM runs on.
     *
     * @throws IsomerException with the reason, if emitted code cannot safely run here
     */
    static OperatingSystem host() {
        return Host.runnable();
    }

    /** Returns "Linux", "macOS" or "Windows". */
    String name();

    default CallingConvention convention() {
        return CallingConvention.STANDARD;
    }

    /** Throws {@link IsomerException} with the reason, if running emitted code might end the process. */
    default void requireEmittedCode() {}

    /** Returns {@code code} in executable pages, which any thread may run at once. They are unmapped with {@code arena}. */
    MemorySegment executable(Arena arena, byte[] code);

    /** The same, for code that ends in a table of so many functions, which Windows needs to unwind them. */
    default MemorySegment executable(Arena arena, byte[] code, int unwindEntries) {
        return executable(arena, code);
    }

    /** Returns zeroed memory in huge pages, or in ordinary ones if the system has none to give. */
    MemorySegment hugePages(Arena arena, long bytes);

    /** Drops the pages of zeroed memory from {@code malloc}, or of a file's mapping, so that they come back unchanged in huge pages. */
    default void enlargePages(MemorySegment zeros) {}

    /** Returns what the CPU has, which must be an AArch64 one. */
    Set<ArmFeature> armFeatures();

    /** Returns the bytes of a fast core's data cache at a level from 1 to 3, or 0 where the system does not tell. */
    long cacheBytes(int level);

    /** Returns whether the system tells that the CPU has efficiency cores beside faster ones. */
    boolean hasEfficiencyCores();
}
