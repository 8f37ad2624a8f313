package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;

/** What the planner needs to know of the CPU's cores, also where no emitted code may run. */
public final class Cores {
    private Cores() {}

    /** Returns whether some are known to be slower than others. */
    public static boolean unequal() {
        try {
            return Host.SYSTEM != null && Host.SYSTEM.hasEfficiencyCores();
        } catch (IsomerException noNativeAccess) {
            return false;
        }
    }

    /** Returns the bytes of the data cache at this level, or {@code otherwise} where the system does not tell. */
    public static double cacheBytes(int level, int otherwise) {
        try {
            long bytes = Host.SYSTEM == null ? 0 : Host.SYSTEM.cacheBytes(level);
            return (double) (bytes > 0 ? bytes : otherwise);
        } catch (IsomerException noNativeAccess) {
            return otherwise;
        }
    }
}
