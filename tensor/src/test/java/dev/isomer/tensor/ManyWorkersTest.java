package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.plan.Candidate;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.harness.CallRecorder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks the plans for machines that CI does not have, by playing their blocks out on simulated workers. */
class ManyWorkersTest {
    private static final CostConstants COSTS = CostConstants.detected()
            .with(CostConstants.Name.L1_BYTES, 32 << 10)
            .with(CostConstants.Name.L2_BYTES, 1 << 20)
            .with(CostConstants.Name.L3_BYTES, 256 << 20);

    private static View zeros(long... shape) {
        return (View) Tensor.zeros(ElementType.F32, shape);
    }

    private static KernelCall call(Session session, String name) {
        return CallRecorder.of(ops -> apply(session, ops, name)).getLast();
    }

    private static Tensor apply(Session session, Ops ops, String name) {
        return switch (name) {
            case "matmul" -> ops.matmul(zeros(1000, 1000), zeros(1000, 1000));
            case "one row" -> ops.linear(zeros(1, 2048), session.pack(zeros(2048, 2048)));
            case "wide convolution" -> convolution(session, ops, 64, 56);
            case "deep convolution" -> convolution(session, ops, 512, 7);
            case "attention" -> attention(ops, 32, 128, 512);
            case "one query" -> attention(ops, 4, 1, 16384);
            case "one query over pages" ->
                ops.attention(
                        zeros(1, 32, 64),
                        KvCache.of(
                                Tensor.zeros(ElementType.F16, 64, 2 * 4 * KvCache.PAGE * 64),
                                Tensor.zeros(ElementType.I32, 1, 64),
                                Tensor.zeros(ElementType.I32, 1)));
            default -> throw new AssertionError(name);
        };
    }

    private static Tensor convolution(Session session, Ops ops, int channels, int size) {
        return ops.convolve(
                zeros(1, channels, size, size),
                session.pack(zeros(channels, 9L * channels)),
                Convolution.of(Window.of(3, 3).withDilation(2).withPadding(2)));
    }

    private static Tensor attention(Ops ops, int heads, int queries, int keys) {
        View cache = zeros(1, heads, keys, 64);
        return ops.attention(zeros(1, heads, queries, 64), cache, cache, Attention.plain());
    }

    /** The worker that is free first takes the next block. A block at an edge is as much cheaper as it is smaller. */
    private static double simulate(Plan plan, int workers) {
        double seconds = 0;
        for (Candidate.Cut cut : ((Candidate) plan).cuts()) {
            List<Double> blocks = List.of(cut.work());
            for (int axis = 0; axis < cut.extents().size(); axis++) {
                double extent = cut.extents().get(axis);
                double size = cut.sizes().get(axis);
                List<Double> finer = new ArrayList<>();
                for (double block : blocks) {
                    for (double start = 0; start < extent; start += size) {
                        finer.add(block * Math.min(size, extent - start) / extent);
                    }
                }
                blocks = finer;
            }
            PriorityQueue<Double> free = new PriorityQueue<>(Collections.nCopies(workers, 0.0));
            blocks.forEach(block -> free.add(free.remove() + block));
            seconds += Collections.max(free) + COSTS.get(CostConstants.Name.LAUNCH);
        }
        return seconds;
    }

    @ParameterizedTest
    @ValueSource(ints = {12, 16, 64})
    void weightsThatStreamFromMemoryAreDividedAmongAllWorkersWhateverTheAssumedBandwidth(int workers) {
        try (Context context = Context.create()) {
            Session session = (Session) context;
            KernelCall call = CallRecorder.of(ops -> ops.linear(zeros(1, 1024), session.pack(zeros(14336, 1024))))
                    .getLast();
            Map<String, Long> extents = session.kernels().extents(call.spec(), call.operands(), call.params());
            Plan plan = Planner.of(Target.named("avx2"))
                    .withCosts(COSTS.with(CostConstants.Name.L3_BYTES, 8 << 20))
                    .withWorkers(workers)
                    .candidates(call.spec().forms(), extents, 1)
                    .getFirst();
            assertThat(plan.work() / simulate(plan, workers)).isGreaterThan(0.8 * workers);
        }
    }

    @ParameterizedTest
    // The largest score and the denominator of one query are one task for each head. For one row, 64 workers need
    // narrower tiles than one worker takes.
    @CsvSource({
        "matmul, 7, 45",
        "one row, 7, 40",
        "wide convolution, 7, 45",
        "deep convolution, 7, 45",
        "attention, 7, 45",
        "one query, 5, 8.5",
        "one query over pages, 6, 20"
    })
    void moreWorkersGetAPlanThatUsesThemAndFinishesWhenItSays(String name, double onEight, double onSixtyFour) {
        try (Context context = Context.create()) {
            Session session = (Session) context;
            KernelCall call = call(session, name);
            Map<String, Long> extents = session.kernels().extents(call.spec(), call.operands(), call.params());
            Map<Integer, Double> seconds = new HashMap<>();
            for (int workers : new int[] {1, 8, 64}) {
                Plan plan = Planner.of(Target.named("avx2"))
                        .withCosts(COSTS)
                        .withWorkers(workers)
                        .candidates(call.spec().forms(), extents, 1)
                        .getFirst();
                seconds.put(workers, simulate(plan, workers));
                assertThat(plan.tasks()).isLessThanOrEqualTo(5 * workers);
                assertThat(plan.seconds())
                        .as("%d workers", workers)
                        .isCloseTo(seconds.get(workers), withinPercentage(30));
            }
            assertThat(seconds.get(1) / seconds.get(8)).isGreaterThan(onEight);
            assertThat(seconds.get(1) / seconds.get(64)).isGreaterThan(onSixtyFour);
        }
    }
}
