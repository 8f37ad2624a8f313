package dev.isomer.compiler.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.testing.EmulatedNeon;
import dev.isomer.compiler.testing.EmulatedNeon.Core;
import dev.isomer.runtime.Schedule;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each CPU takes its own share of {@link FuzzTest}'s seeds, and the same properties choose them. */
class NeonFuzzTest {
    @Test
    void aStageWhoseEveryCandidatePacksIllegallyStillGetsAPlan() {
        Case generated = Case.of(1188);
        try (EmulatedNeon neon = EmulatedNeon.orSkip(Core.CORTEX_A72)) {
            Plan plan = Planner.of(neon)
                    .withWorkers(2)
                    .plan(generated.loops().definition(), PlannedFuzzTest.extents(generated, 16));
            Case planned = new Case(generated.seed(), List.of(), List.of(), (Nests) plan.loops(), generated.sizes());
            assertThat(planned.check(List.of(neon), Schedule.sequential(), new Census()))
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource
    void neonEqualsTheInterpreterUnderRandomAndPlannedSchedules(Core core) {
        int cases = Integer.getInteger("fuzz.cases", 100);
        long first = Long.getLong("fuzz.seed", 0)
                + (long) cases * List.of(Core.values()).indexOf(core);
        Census census = new Census();
        try (EmulatedNeon neon = EmulatedNeon.orSkip(core);
                Schedule.Dedicated two = Schedule.dedicated(2)) {
            for (long seed = first; seed < first + cases; seed++) {
                Case random = Case.of(seed);
                assertThat(random.check(List.of(neon), two, census))
                        .as("seed %d: %s", seed, random)
                        .isEmpty();
                if (seed % 3 == 0) {
                    Plan plan = Planner.of(neon)
                            .withWorkers(2)
                            .plan(random.loops().definition(), PlannedFuzzTest.extents(random, 16));
                    Case planned = new Case(seed, List.of(), List.of(), (Nests) plan.loops(), random.sizes());
                    assertThat(planned.check(List.of(neon), two, census))
                            .as("seed %d: %s", seed, planned)
                            .isEmpty();
                }
            }
        }
        assertThat(census.of(Census.REFUSED) + census.of(Census.TOO_LONG)).isLessThanOrEqualTo(cases / 10);
    }
}
