package dev.isomer.compiler.schedule;

import dev.isomer.compiler.LoopLimits;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Measures a schedule against its limits. */
final class Usage {
    private Usage() {}

    /** Returns what a schedule uses, or refuses {@code step} with the first limit that it passes. */
    static LoopLimits of(List<Nest> nests, int steps, int ids, LoopLimits limits, Object step) {
        int axes = 0;
        int nameBytes = 0;
        for (Nest nest : nests) {
            for (Loop loop : nest.loops()) {
                axes++;
                nameBytes += loop.name().getBytes(StandardCharsets.UTF_8).length;
            }
        }
        check(axes, steps, nameBytes, ids, limits, step);
        return limits.withAxes(axes).withSteps(steps).withNameBytes(nameBytes).withAxisIds(ids);
    }

    static void check(LoopLimits used, LoopLimits limits, Object step) {
        check(used.axes(), used.steps(), used.nameBytes(), used.axisIds(), limits, step);
    }

    private static void check(int axes, int steps, int nameBytes, int ids, LoopLimits limits, Object step) {
        check(step, steps, limits.steps(), "steps", "withSteps", Reason.TOO_MANY_STEPS);
        check(step, axes, limits.axes(), "axes", "withAxes", Reason.TOO_MANY_AXES);
        check(step, nameBytes, limits.nameBytes(), "bytes of names", "withNameBytes", Reason.NAMES_TOO_LONG);
        check(step, ids, limits.axisIds(), "axis ids", "withAxisIds", Reason.TOO_MANY_AXIS_IDS);
    }

    private static void check(Object step, int used, int limit, String what, String setter, Reason reason) {
        if (used > limit) {
            throw new IsomerException(
                    reason,
                    step + " is not allowed: the schedule would have " + used + " " + what + ", and its limit is "
                            + limit + ".\nStart the schedule with LoopLimits.defaults()." + setter
                            + "(…), up to LoopLimits.highest().");
        }
    }
}
