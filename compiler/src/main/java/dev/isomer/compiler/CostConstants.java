package dev.isomer.compiler;

import dev.isomer.compiler.system.Cores;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the {@link Planner} knows of a machine. Immutable. */
public final class CostConstants {
    /** The constants. An open set. */
    public enum Name {
        /** Cycles a second, at two vector multiply-adds each. */
        CLOCK,
        /** Bytes in a core's first-level data cache. */
        L1_BYTES,
        /** Bytes in a core's second-level cache. */
        L2_BYTES,
        /** Bytes in the cache that cores share. */
        L3_BYTES,
        /** Bytes a second from the second level to one core. */
        L2_BANDWIDTH,
        /** Bytes a second from the shared cache to one core. */
        L3_BANDWIDTH,
        /** Bytes a second from memory to one core. */
        MEMORY_BANDWIDTH,
        /** Bytes a second from memory to all cores together. */
        TOTAL_BANDWIDTH,
        /** Seconds to start other workers on a phase and wait for them. */
        LAUNCH
    }

    private static final class Detected {
        static final CostConstants HOST = new CostConstants(
                Map.of(
                        Name.CLOCK,
                        2.85e9,
                        Name.L1_BYTES,
                        Cores.cacheBytes(1, 32 << 10),
                        Name.L2_BYTES,
                        Cores.cacheBytes(2, 1 << 20),
                        Name.L3_BYTES,
                        Cores.cacheBytes(3, 16 << 20),
                        Name.L2_BANDWIDTH,
                        90e9,
                        Name.L3_BANDWIDTH,
                        75e9,
                        Name.MEMORY_BANDWIDTH,
                        13e9,
                        Name.TOTAL_BANDWIDTH,
                        60e9,
                        Name.LAUNCH,
                        1.5e-6),
                Cores.unequal());
    }

    private final Map<Name, Double> values;
    private final boolean unequalCores;

    private CostConstants(Map<Name, Double> values, boolean unequalCores) {
        this.unequalCores = unequalCores;
        this.values = new EnumMap<>(values);
    }

    /** Returns this machine's cache sizes and kinds of core, where the OS tells them, and rates that suit a server core of recent years. */
    public static CostConstants detected() {
        return Detected.HOST;
    }

    /** Returns one constant. */
    public double get(Name name) {
        return Objects.requireNonNull(values.get(name));
    }

    /** Returns a copy with one constant changed. */
    public CostConstants with(Name name, double value) {
        if (!(value >= 1e-12 && value <= 1e18)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the cost constant " + name + " must be from 1e-12 to 1e18, not " + value);
        }
        Map<Name, Double> changed = new EnumMap<>(values);
        changed.put(name, value);
        return new CostConstants(changed, unequalCores);
    }

    /** Returns whether some cores are slower than others. Plans then have smaller blocks, so that a slow core takes fewer. */
    public boolean unequalCores() {
        return unequalCores;
    }

    /** Returns a copy with {@link #unequalCores} changed. */
    public CostConstants withUnequalCores(boolean unequal) {
        return new CostConstants(values, unequal);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CostConstants that && values.equals(that.values) && unequalCores == that.unequalCores;
    }

    @Override
    public int hashCode() {
        return Objects.hash(values, unequalCores);
    }

    @Override
    public String toString() {
        return values + (unequalCores ? " on unequal cores" : "");
    }
}
