package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LaunchSizes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Works out the sizes of a launch from the bound loops of the last output. */
final class Grid {
    private Grid() {}

    static LaunchSizes launch(List<AxisRecord> source, List<AxisRecord> loops, Map<String, ? extends Number> given) {
        Map<String, Long> extents = extents(source, given);
        Map<GridAxis, Integer> sizes = new EnumMap<>(GridAxis.class);
        for (AxisRecord loop : loops) {
            if (loop.launched() && loop.grid() != null) {
                sizes.put(loop.grid(), size(loop, extents));
            }
        }
        LaunchSizes launch = new LaunchSizes(
                three(sizes, GridAxis.BLOCK_X, GridAxis.BLOCK_Y, GridAxis.BLOCK_Z),
                three(sizes, GridAxis.THREAD_X, GridAxis.THREAD_Y, GridAxis.THREAD_Z));
        try {
            long threads = 1;
            for (int size : sizes.values()) {
                threads = Math.multiplyExact(threads, Math.max(1, size));
            }
        } catch (ArithmeticException overflow) {
            throw refusal(
                    Reason.LAUNCH_OVERFLOW, "the threads of " + launch + " number more than 2^63", "Bind fewer loops.");
        }
        return launch;
    }

    private static Map<String, Long> extents(List<AxisRecord> source, Map<String, ? extends Number> given) {
        Map<String, Long> known = new LinkedHashMap<>();
        for (AxisRecord axis : source) {
            known.put(axis.name(), axis.count());
        }
        Map<String, Long> extents = new HashMap<>();
        for (Map.Entry<String, ? extends Number> entry : given.entrySet()) {
            Long own = known.get(entry.getKey());
            long extent = entry.getValue().longValue();
            if (own == null) {
                throw refusal(
                        Reason.UNKNOWN_AXIS,
                        "there is no axis named " + entry.getKey(),
                        "The axes are " + String.join(", ", known.keySet()) + ".");
            } else if (extent < 0 || (double) extent != entry.getValue().doubleValue() || (own >= 0 && own != extent)) {
                throw refusal(
                        Reason.INVALID_INPUT,
                        entry.getKey() + " cannot have the extent " + entry.getValue(),
                        own < 0 ? "Give a whole number that is not negative." : "It was declared with " + own + ".");
            }
            extents.put(entry.getKey(), extent);
        }
        return extents;
    }

    private static int size(AxisRecord loop, Map<String, Long> extents) {
        long count = loop.count();
        if (count < 0) {
            Long whole = extents.get(loop.whole());
            if (whole == null) {
                throw refusal(
                        Reason.MISSING_EXTENT,
                        loop.name() + " is bound, and only a call can tell its extent",
                        "Give the extent of " + loop.whole() + ".");
            }
            count = Math.ceilDiv(whole, loop.step());
        }
        count = Math.ceilDiv(count, Math.max(1, loop.lanes()));
        if (count > Integer.MAX_VALUE) {
            throw refusal(
                    Reason.LAUNCH_OVERFLOW,
                    loop.grid() + " would have the size " + count + ", and the limit is 2147483647",
                    "Cut " + loop.whole() + " into larger tiles.");
        }
        return (int) count;
    }

    private static LaunchSizes.Extents three(Map<GridAxis, Integer> sizes, GridAxis x, GridAxis y, GridAxis z) {
        return new LaunchSizes.Extents(sizes.getOrDefault(x, 1), sizes.getOrDefault(y, 1), sizes.getOrDefault(z, 1));
    }

    private static IsomerException refusal(Reason reason, String why, String wayOut) {
        return new IsomerException(reason, "launch is not allowed: " + why + ".\n" + wayOut);
    }
}
