package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;

/** The sizes of the CPU's caches, which the planner needs also where no emitted code may run. */
public final class CacheSizes {
    private CacheSizes() {}

    /** Returns the bytes of the data cache at this level, or {@code otherwise} where the system does not tell. */
    public static double bytes(int level, int otherwise) {
        try {
            long bytes = Host.SYSTEM == null ? 0 : Host.SYSTEM.cacheBytes(level);
            return (double) (bytes > 0 ? bytes : otherwise);
        } catch (IsomerException noNativeAccess) {
            return otherwise;
        }
    }
}
