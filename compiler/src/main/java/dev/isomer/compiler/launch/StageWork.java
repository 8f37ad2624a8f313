package dev.isomer.compiler.launch;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The {@link Work} of a stage under a schedule, which may compute each of its elements many times. */
final class StageWork {
    private final Work work;
    private final List<AxisNode> swept;

    /** The axes that are not the stage's own but have a loop around it, each with the step of its innermost such loop. */
    private final Map<AxisNode, Long> steps = new HashMap<>();

    /** The same for its own axes. */
    private final Map<AxisNode, Long> ownSteps = new HashMap<>();

    /** For each of those, the indices at which the stage is read. */
    private final Map<AxisNode, List<Node>> reads = new HashMap<>();

    StageWork(Nests schedule, Nest nest) {
        Map<Array, Work> inlined = new HashMap<>();
        for (Nest each : schedule.nests()) {
            if (each.inlined()) {
                inlined.put(each.stage(), new Work(each.stage(), inlined, Map.of()));
            }
        }
        work = new Work(nest.stage(), inlined, served(schedule, nest));
        swept = nest.stage().swept();
        // The steps of a state compute each element once, wherever later stages read it.
        boolean once = schedule.definition().recurrence(nest.stage()) != null;
        for (Nest guest = nest; !once && guest.host() != null; ) {
            Nest host = Objects.requireNonNull(schedule.owner(guest.host()));
            for (Loop loop : host.loops()) {
                AxisNode shared = nest.ownAxis(loop.axis());
                if (shared != null) {
                    ownSteps.merge(shared, loop.step(), Math::min);
                } else {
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
        for (AxisNode axis : ownSteps.keySet()) {
            reads.put(axis, indices(schedule, nest.stage(), nest.stage().axes().indexOf(axis)));
        }
    }

    /** A scan serves its whole axis. A table serves the innermost loops of its bins or places, and each tile fills its own. */
    private static Map<AxisNode, Long> served(Nests schedule, Nest nest) {
        Map<AxisNode, Long> served = new HashMap<>();
        for (AxisNode axis : nest.stage().swept()) {
            if (nest.stage().scans(axis)) {
                served.put(axis, Long.MAX_VALUE);
            } else if (schedule.tabulates(nest)) {
                long extent = nest.parts(axis.name()).getLast().extent();
                served.put(axis, extent > 0 ? extent : Long.MAX_VALUE);
            }
        }
        return served;
    }

    private static List<Node> indices(Nests schedule, StageArray stage, int dimension) {
        List<Node> indices = new ArrayList<>();
        for (StageArray reader : schedule.definition().stages()) {
            for (Node node : reader.nodes()) {
                if (node.form() instanceof Form.Load load && load.array().equals(stage)) {
                    indices.add(load.operands().get(dimension));
                }
            }
        }
        return indices;
    }

    /** Returns about how many elements a step needs beyond its own: the distance between reads, or all if data choose them. */
    private long halo(Binding binding, AxisNode axis) {
        if (swept.contains(axis)) {
            return binding.extent(axis);
        }
        long least = Integer.MAX_VALUE;
        long most = Integer.MIN_VALUE;
        for (Node index : Objects.requireNonNull(reads.get(axis))) {
            if (LaunchCheck.evaluated(binding, index)) {
                Long first = index.structural() ? binding.of(index).low() : null;
                if (first == null) {
                    return binding.extent(axis);
                }
                least = Math.min(least, first);
                most = Math.max(most, first);
            }
        }
        return Math.clamp(most - least, 0, binding.extent(axis));
    }

    /** Returns the scalar operations of computing each element once. */
    double operations(Binding binding) {
        return work.of(binding, false);
    }

    /** Returns the same with the waits for main memory. */
    double duration(Binding binding) {
        return work.of(binding, true);
    }

    /** Returns how often an element is computed, if each step of those loops computes anew what it reads. */
    double repeats(Binding binding) {
        double times = 1;
        for (Map.Entry<AxisNode, Long> step : steps.entrySet()) {
            times *= (double) Math.ceilDiv(binding.extent(step.getKey()), step.getValue());
        }
        for (Map.Entry<AxisNode, Long> step : ownSteps.entrySet()) {
            times *= 1 + (double) halo(binding, step.getKey()) / (double) step.getValue();
        }
        return times;
    }
}
