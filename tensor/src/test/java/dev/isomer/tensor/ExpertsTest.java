package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.harness.QuantizedSamples;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ExpertsTest {
    private static final int EXPERTS = 5;
    private static final int CHOSEN = 2;
    private static final int OUTPUTS = 43;
    private static final int INPUTS = 512;

    private static Tensor ids(int tokens, int experts) {
        return Tensor.copyOf(
                new SplittableRandom(tokens)
                        .ints((long) tokens * CHOSEN, 0, experts)
                        .toArray(),
                tokens,
                CHOSEN);
    }

    private static void assertRowsHaveTheBitsOfLinear(Target target, WeightFormat format, int... tokenCounts) {
        try (Context context = Context.builder().target(target).build();
                Context plain = Context.builder().build()) {
            Tensor blocks = QuantizedSamples.experts(format, EXPERTS, OUTPUTS, INPUTS);
            ExpertWeights stack = context.packExperts(blocks, format);
            for (int tokens : tokenCounts) {
                Tensor x = Samples.random(tokens, tokens, INPUTS);
                Routing routing = context.groupByExpert(ids(tokens, EXPERTS), EXPERTS);
                Tensor grouped = context.expertLinear(x, stack, routing);
                Tensor again = context.groupedLinear(context.gather(x, routing.tokens(), 0), stack, routing);
                assertThat(again.digest()).isEqualTo(grouped.digest());
                int[] experts = routing.experts().toIntArray();
                int[] owners = routing.tokens().toIntArray();
                List<Tensor> products = LongStream.range(0, EXPERTS)
                        .mapToObj(e -> plain.linear(
                                x, plain.pack(blocks.slice(0, e, e + 1).squeeze(0), format)))
                        .toList();
                for (int row = 0; row < experts.length; row++) {
                    assertThat(grouped.slice(0, row, row + 1L).digest())
                            .as("row %d of %d tokens in %s on %s", row, tokens, format, target)
                            .isEqualTo(products.get(experts[row])
                                    .slice(0, owners[row], owners[row] + 1L)
                                    .digest());
                }
            }
        }
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"F32", "F16", "BF16", "INT8", "BYTES"})
    void aRowHasTheBitsOfLinearInEveryFormatOfBlocks(WeightFormat format) {
        assertRowsHaveTheBitsOfLinear(Target.best(), format, 40);
    }

    @Test
    void aRowHasTheBitsOfLinearOnEveryTargetAloneOrAmongOthers() {
        for (Target target : Targets.underTest()) {
            assertRowsHaveTheBitsOfLinear(target, WeightFormat.Q4_K, 1, 23);
        }
    }

    private static Tensor mixture(Ops ops, ExpertWeights gate, ExpertWeights up, ExpertWeights down, Tensor x) {
        TopK best = ops.topK(x.slice(1, 0, gate.experts()), CHOSEN);
        Routing routing = ops.groupByExpert(best.indices(), gate.experts());
        Tensor inner = ops.multiply(ops.silu(ops.expertLinear(x, gate, routing)), ops.expertLinear(x, up, routing));
        return ops.add(
                x, ops.combineExperts(ops.groupedLinear(inner, down, routing), routing, ops.softmax(best.values())));
    }

    @Test
    void aGraphGivesEachTokenItsOwnBitsAndDoesNotGrowWithTheExperts() {
        int[] nodes = new int[2];
        for (int turn = 0; turn < nodes.length; turn++) {
            int experts = turn == 0 ? 3 : 40;
            try (Schedule.Dedicated three = Schedule.dedicated(3);
                    Context context = Context.builder().schedule(three).build()) {
                ExpertWeights gate = context.packExperts(Samples.random(1, experts, 24, 48));
                ExpertWeights up = context.packExperts(Samples.random(2, experts, 24, 48));
                ExpertWeights down = context.packExperts(Samples.random(3, experts, 48, 24));
                Program program = context.compile(Graph.builder("mixture")
                        .input("x", ElementType.F32, Dim.upTo("tokens", 300), Dim.of(48))
                        .define(g -> g.output("y", mixture(g, gate, up, down, g.input("x")))));
                Tensor x = Samples.random(4, 300, 48);
                Tensor all = program.run(Map.of("x", x)).get("y");
                for (int token : new int[] {0, 77, 299}) {
                    Tensor own = x.slice(0, token, token + 1L);
                    assertThat(all.slice(0, token, token + 1L).digest())
                            .isEqualTo(program.run(Map.of("x", own)).get("y").digest())
                            .isEqualTo(mixture(context, gate, up, down, own).digest());
                }
                nodes[turn] = program.nodes().size();
            }
        }
        assertThat(nodes[1]).isEqualTo(nodes[0]);
    }

    @Test
    void operandsThatDoNotFitAreRefused() {
        try (Context context = Context.builder().build()) {
            ExpertWeights weights = context.packExperts(Samples.random(1, 3, 4, 8));
            Routing routing = context.groupByExpert(ids(5, 3), 3);
            assertThatThrownBy(() -> context.groupByExpert(Tensor.copyOf(new int[] {0, 3}, 1, 2), 3))
                    .hasMessageContaining("groupByExpert got the id 3, but there are 3 experts");
            assertThatThrownBy(() ->
                            context.expertLinear(Samples.random(1, 5, 8), weights, context.groupByExpert(ids(5, 3), 4)))
                    .hasMessageContaining("expertLinear got a routing among 4 experts, and the weights F32[3, 4, 8]");
            assertThatThrownBy(() -> context.groupedLinear(Samples.random(1, 5, 8), weights, routing))
                    .hasMessageContaining("groupedLinear takes [tokens × chosen, inputs]");
            assertThatThrownBy(() -> context.combineExperts(Samples.random(1, 10, 8), routing, Samples.random(1, 5, 3)))
                    .hasMessageContaining("combineExperts takes [tokens × chosen, width] and weights [tokens, chosen]");
            assertThatThrownBy(() -> context.packExperts(Samples.random(1, 4, 8)))
                    .hasMessageContaining("weights must be float matrices [experts, outputs, inputs]");
        }
    }
}
