package dev.isomer.compiler.launch;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** The {@link Work} of a stage under a schedule, which may compute each of its elements many times. */
final class StageWork {
    private final Work work;

    /** The axes that are not the stage's own but have a loop around it, each with the step of its innermost such loop. */
    private final Map<AxisNode, Long> steps = new HashMap<>();

    StageWork(Nests schedule, Nest nest) {
        Map<Array, Double> inlined = new HashMap<>();
        for (Nest each : schedule.nests()) {
            if (each.inlined()) {
                inlined.put(each.stage(), new Work(each.stage(), inlined).ofElement());
            }
        }
        work = new Work(nest.stage(), inlined);
        for (Nest guest = nest; guest.host() != null; ) {
            Nest host = Objects.requireNonNull(schedule.owner(guest.host()));
            for (Loop loop : host.loops()) {
                if (nest.ownAxis(loop.axis()) == null) {
                    AxisNode own = host.ownAxis(loop.axis());
                    steps.merge(
                            own != null
                                    ? own
                                    : host.foldsOver(loop.axis()).getFirst().axis(),
                            loop.step(),
                            Math::min);
                }
                if (loop.name().equals(guest.host())) {
                    break;
                }
            }
            guest = host;
        }
    }

    /** Returns the scalar operations of computing each element once. */
    double operations(Binding binding) {
        return work.of(binding);
    }

    /** Returns how often an element is computed, if each step of those loops computes it anew. */
    double repeats(Binding binding) {
        double times = 1;
        for (Map.Entry<AxisNode, Long> step : steps.entrySet()) {
            times *= (double) Math.ceilDiv(binding.extent(step.getKey()), step.getValue());
        }
        return times;
    }
}
