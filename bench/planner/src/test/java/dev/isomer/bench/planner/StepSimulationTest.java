package dev.isomer.bench.planner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.bench.planner.TimedStep.TimedTask;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class StepSimulationTest {
    private static TimedTask task(int members, int blocks, Integer... producers) {
        return new TimedTask("task", members, Collections.nCopies(blocks, 100.0), List.of(producers));
    }

    private static double nanos(int workers, double handOver, TimedTask... tasks) {
        return new StepSimulation(new TimedStep(50, List.of(tasks)), workers, handOver).nanos();
    }

    @Test
    void blocksTakeWholeRoundsAndATaskWaitsForItsProducers() {
        assertThat(nanos(4, 0, task(4, 9), task(1, 2, 0))).isEqualTo(50 + 300 + 200);
    }

    @Test
    void independentTasksFillIdleWorkers() {
        assertThat(nanos(4, 0, task(2, 2), task(2, 2))).isEqualTo(50 + 100);
    }

    @Test
    void aMemberHelpsWithASlowRange() {
        TimedTask uneven = new TimedTask("task", 2, List.of(500.0, 100.0, 100.0, 100.0), List.of());
        assertThat(nanos(2, 0, uneven)).isEqualTo(50 + 500);
    }

    @Test
    void handOversCostMoreWithEachMember() {
        assertThat(nanos(64, 10, task(64, 64)) - nanos(64, 10, task(16, 16))).isGreaterThanOrEqualTo(2 * 48 * 10);
    }
}
