package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.harness.CallRecorder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** Checks that plans read memory in the ways that make them fast. No result shows it if they stop. */
class MemoryOrderTest {
    private static final Target AVX2 = Target.named("avx2");
    private static final CostConstants COSTS = CostConstants.detected()
            .with(CostConstants.Name.L1_BYTES, 32 << 10)
            .with(CostConstants.Name.L2_BYTES, 512 << 10)
            .with(CostConstants.Name.L3_BYTES, 32 << 20);

    private static View zeros(long... shape) {
        return (View) Tensor.zeros(ElementType.F32, shape);
    }

    private static Plan plan(BiConsumer<Context, Ops> op) {
        try (Session session = (Session) Context.create()) {
            KernelCall call = CallRecorder.of(ops -> op.accept(session, ops)).getLast();
            return Planner.of(AVX2)
                    .withCosts(COSTS)
                    .withWorkers(2)
                    .candidates(
                            call.spec().forms(),
                            session.kernels().extents(call.spec(), call.operands(), call.params()),
                            1)
                    .getFirst();
        }
    }

    private static Plan attention(int queries, int keys, int dim, Attention options) {
        View cache = zeros(1, 16, keys, dim);
        return plan((_, ops) -> ops.attention(zeros(1, 16, queries, dim), cache, cache, options));
    }

    private static Plan linear(int rows) {
        return plan((context, ops) -> ops.linear(zeros(rows, 384), context.pack(zeros(1536, 384))));
    }

    private static long prefetches(Plan plan, String operand) {
        return Lowering.lower((Nests) plan.loops(), ((Backend) AVX2).machine())
                .toString()
                .lines()
                .filter(line -> line.strip().startsWith("prefetch F32 " + operand))
                .count();
    }

    @Test
    void oneQueryFetchesEveryLineOfTheNextKeysAndFinishesEachBlockOfValues() {
        Plan plan = attention(1, 1024, 128, Attention.plain());

        assertThat(plan.toString()).contains("for key_block_tile");
        assertThat(prefetches(plan, "k")).as("16 keys by 16 floats a step").isGreaterThanOrEqualTo(16);
    }

    @Test
    void shortAttentionTakesAllItsQueriesAtOnceUnlessItIsCausal() {
        assertThat(attention(192, 192, 32, Attention.plain()).toString()).doesNotContainPattern("blocks .*q=");
        assertThat(attention(192, 192, 32, Attention.plain().withCausal(true)).toString())
                .containsPattern("blocks .*q=6[46]");
    }

    @Test
    void oneRowReadsSeveralPanelsAtOnce() {
        assertThat(linear(1).toString()).contains("y[1x64]");
    }

    @Test
    void manyRowsAreFetchedAheadAndFewAreNot() {
        assertThat(prefetches(linear(4096), "x")).isPositive();
        assertThat(prefetches(linear(16), "x")).isZero();
    }
}
