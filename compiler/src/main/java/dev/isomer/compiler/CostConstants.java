package dev.isomer.compiler;

import dev.isomer.compiler.plan.Caches;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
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
        static final CostConstants HOST = new CostConstants(new double[] {
            2.8e9,
            Caches.bytes(1, 32 << 10),
            Caches.bytes(2, 1 << 20),
            Caches.bytes(3, 16 << 20),
            70e9,
            25e9,
            10e9,
            60e9,
            1.5e-6
        });
    }

    private final double[] values;

    private CostConstants(double[] values) {
        this.values = values;
    }

    /** Returns this machine's cache sizes, where the OS tells them, and rates that suit a server core of recent years. */
    public static CostConstants detected() {
        return Detected.HOST;
    }

    /** Returns one constant. */
    public double get(Name name) {
        return values[name.ordinal()];
    }

    /** Returns a copy with one constant changed. */
    public CostConstants with(Name name, double value) {
        if (!(value >= 1e-12 && value <= 1e18)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the cost constant " + name + " must be from 1e-12 to 1e18, not " + value);
        }
        double[] changed = values.clone();
        changed[name.ordinal()] = value;
        return new CostConstants(changed);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CostConstants that && Arrays.equals(values, that.values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }

    @Override
    public String toString() {
        Map<Name, Double> named = new EnumMap<>(Name.class);
        for (Name name : Name.values()) {
            named.put(name, get(name));
        }
        return named.toString();
    }
}
