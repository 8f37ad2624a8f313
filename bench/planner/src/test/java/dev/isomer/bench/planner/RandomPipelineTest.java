package dev.isomer.bench.planner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** {@code -Dpipelines=1000} runs as many as the benchmark times. */
class RandomPipelineTest {
    private static final int CASES = Integer.getInteger("pipelines", 16);
    private static final int SIDE = 100;

    @Test
    void theFirstPlanOfEveryPipelineCompilesAndGivesTheBitsOfPlainLoops() {
        try (Context context = Context.create()) {
            Map<String, Tensor> input = RandomPipeline.input(SIDE);
            for (int seed = 0; seed < CASES; seed++) {
                Algorithm algorithm = new RandomPipeline(seed, SIDE).algorithm();
                String output = algorithm.outputs().getLast().name();
                int planned = seed % 4 == 1 ? 4096 : SIDE;
                Plan plan = context.planner()
                        .withWorkers(1 + seed % 3)
                        .candidates(List.of(algorithm), Map.of("y", planned, "x", planned), 1)
                        .getFirst();
                Kernel plain = context.compile(algorithm, LoopSchedule.of(algorithm));

                assertThat(context.run(context.compile(algorithm, plan.loops()), input)
                                .get(output)
                                .digest())
                        .as("seed %d", seed)
                        .isEqualTo(context.run(plain, input).get(output).digest());
            }
        }
    }
}
