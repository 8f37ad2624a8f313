package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.schedule.Step;
import dev.isomer.tensor.engine.View;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** An op whose output is divided among workers over these of its axes, and over no others. */
public record Hinted(Recipe base, List<String> axes) implements Recipe {
    /** A tile that is sized for a cache would leave too few to divide. This holds whole register tiles of any target. */
    private static final long SHARE = 192;

    @Override
    public Algorithm algorithm() {
        return base.algorithm();
    }

    @Override
    public LoopSchedule schedule(LoopSchedule plain, Backend target) {
        Nests loops = (Nests) plain;
        for (Step step : ((Nests) base.schedule(plain, target)).stepList()) {
            String loop = step.names().getFirst();
            if (step.kind() == Step.Kind.TILE && axes.contains(loop) && step.number() > SHARE) {
                loops = loops.tile(loop, SHARE);
            } else if (step.kind() != Step.Kind.PARALLEL || loop.contains(".")) {
                loops = loops.then(step);
            }
        }
        Nest output = loops.nests().getLast();
        Set<String> order = new LinkedHashSet<>();
        axes.forEach(axis -> order.add(output.parts(axis).getFirst().name()));
        String last = output.parts(axes.getLast()).getFirst().name();
        output.loops().forEach(loop -> order.add(loop.name()));
        return loops.reorder(order.toArray(new String[0])).parallel(last);
    }

    @Override
    public List<String> outputs() {
        return base.outputs();
    }

    @Override
    public void check(Map<String, View> operands) {
        base.check(operands);
    }
}
