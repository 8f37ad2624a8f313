package dev.isomer.compiler.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.compiler.schedule.Nests;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** These estimates decide how long a call may hold an array, and so the collector. */
class StageWorkTest {
    private static final int TERMS = 1_000_000;

    private final Axis t = Axis.of("t", TERMS);
    private final Input x = Input.i32("x", t);

    private static double operations(LoopSchedule loops) {
        Nests schedule = (Nests) loops;
        Binding binding = Binding.of(schedule.definition(), Map.of());
        return schedule.nests().stream()
                .map(nest -> new StageWork(schedule, nest))
                .mapToDouble(work -> work.operations(binding) * work.repeats(binding))
                .sum();
    }

    @Test
    void eachTileOfBinsTakesAllTheTerms() {
        Axis bin = Axis.of("bin", 1000);
        LoopSchedule whole =
                LoopSchedule.of(Algorithm.of("y", List.of(bin), Reductions.scatterAdd(t, x.at(t), bin, t)));

        assertThat(operations(whole.tile("bin", 10).reorder("bin_tile", "t")) / operations(whole))
                .isBetween(90.0, 110.0);
    }

    @Test
    void aStepIsTakenOnceWhereverItIsReadLater() {
        State s = State.of("s", t, List.of(), Expr.of(0));
        Stage steps = Stage.of("steps", List.of(t), s.before().at().add(x.at(t)));
        s.update(steps.at(t));

        assertThat(operations(LoopSchedule.of(Algorithm.of("y", List.of(t), steps.at(x.at(t))))))
                .isBetween(1.0 * TERMS, 20.0 * TERMS);
    }
}
