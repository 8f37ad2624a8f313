package dev.isomer.compiler.stored;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.schedule.Directive;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.List;

/** The steps of a schedule. The rest of its snapshot follows from them and the algorithm. */
public record StoredSteps(List<Directive> steps) {
    public static StoredSteps of(LoopSchedule loops) {
        return new StoredSteps(((Nests) loops).stepList());
    }

    public void write(StoredOutput out) {
        out.number(steps.size());
        for (Directive step : steps) {
            out.choice(step.kind()).texts(step.names()).number(step.number());
        }
    }

    /** Reads steps. Whether they are legal is for {@link #applyTo} to find. */
    public static StoredSteps read(StoredInput in) {
        LoopLimits most = LoopLimits.highest();
        List<Directive> steps = new ArrayList<>();
        for (int left = in.count("steps in a schedule", most.steps()); left > 0; left--) {
            Directive.Kind kind = in.choice(Directive.Kind.values());
            List<String> names = in.texts("names in a step", most.axes());
            if (!kind.takes(names.size())) {
                throw StoredInput.malformed("the step " + kind + " has " + names.size() + " names");
            } else if (kind == Directive.Kind.BIND) {
                var _ = StoredInput.named(names.getLast(), GridAxis.values());
            }
            steps.add(new Directive(kind, names, in.number()));
        }
        return new StoredSteps(steps);
    }

    /** Takes each step, with the checks that a user's call has. */
    public LoopSchedule applyTo(Algorithm algorithm) {
        Nests loops = Nests.of((Definition) algorithm);
        for (Directive step : steps) {
            loops = loops.then(step);
        }
        return loops;
    }
}
