package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SymbolicSizesTest {
    private static final Dim ROWS = Dim.upTo("rows", 40);

    private final List<String> plans = new CopyOnWriteArrayList<>();
    private final Context context = Context.builder()
            .sink(event -> {
                if (event instanceof TraceEvent.Planning planning) {
                    plans.add(planning.fixed());
                }
            })
            .strict()
            .build();

    @AfterEach
    void close() {
        context.close();
    }

    /** Runs a definition as a program and op by op, for each number of rows. */
    private Program assertSameBits(Dim rows, BiFunction<Ops, Tensor, Tensor> body, int... counts) {
        Program program = context.compile(Graph.builder("test")
                .input("x", F32, rows, Dim.of(24))
                .define(g -> g.output("y", body.apply(g, g.input("x")))));
        for (int count : counts) {
            Tensor x = random(1, count, 24);
            Tensor y = program.run(Map.of("x", x)).get("y");
            Tensor expected = body.apply(context, x);
            assertThat(y.shape()).isEqualTo(expected.shape());
            assertThat(y.digest()).as("%d rows", count).isEqualTo(expected.digest());
        }
        return program;
    }

    @Test
    void aGraphOnSymbolicSizesIsPlannedOnce() {
        Weights weights = context.pack(random(1, 24, 24));
        Tensor positions = random(1, 40, 24);
        BiFunction<Ops, Tensor, Tensor> layer = (ops, x) -> {
            Tensor placed = ops.add(x, positions.slice(0, Dim.of(0), x.dim(0)));
            Tensor heads = ops.linear(placed, weights)
                    .reshape(List.of(Dim.of(1), x.dim(0), Dim.of(3), Dim.of(8)))
                    .transpose(1, 2);
            Tensor attended = ops.convert(ops.attention(heads, heads, heads).transpose(1, 2), F32);
            return ops.softmax(ops.add(attended.reshape(-1, 24), x));
        };

        assertSameBits(ROWS, layer, 40, 1, 7, 0, 33, 2);
        assertThat(plans).containsExactly("");
    }

    @Test
    void askingForAnExtentSpecialisesOnItAndSaysSo() {
        assertSameBits(ROWS, (ops, x) -> ops.silu(x.reshape(x.shape(0), 4, 6)), 7, 3, 7);

        assertThat(plans).containsExactly("rows = 40", "rows = 7", "rows = 3");
    }

    @Test
    void aComparisonSplitsTheSizesInTwo() {
        assertSameBits(ROWS, (ops, x) -> x.dim(0).isAtMost(Dim.of(5)) ? ops.silu(x) : ops.gelu(x), 6, 5, 39, 0, 3);

        assertThat(plans).containsExactly("", "");
    }

    @Test
    void aRunThatAnOpCannotTakeIsRefusedAsTheOpIs() {
        Program program =
                assertSameBits(ROWS, (ops, x) -> ops.silu(x.slice(0, x.dim(0).plus(-3), x.dim(0))), 3, 20);

        assertThatThrownBy(() -> program.run(Map.of("x", random(1, 2, 24))))
                .hasMessage("dimension 0 of F32[2, 24] has no indices from -1 up to 2");
    }

    @Test
    void aGraphWithNoBoundIsPlannedAtItsFirstRunWhateverThatBrings() {
        assertSameBits(Dim.named("rows"), (ops, x) -> ops.matmul(ops.gelu(x), x.transpose(0, 1)), 1, 300, 5, 301);

        assertThat(plans).containsExactly("");
    }

    @Test
    void twoDimensionsThatBroadcastAreEqualOrOne() {
        Program program = context.compile(Graph.builder("sum")
                .input("a", I32, Dim.named("m"))
                .input("b", I32, Dim.named("n"))
                .define(g -> g.output("y", g.add(g.input("a"), g.input("b")))));
        BiFunction<int[], int[], int[]> sum =
                (a, b) -> program.run(Map.of("a", Tensor.wrap(a, a.length), "b", Tensor.wrap(b, b.length)))
                        .get("y")
                        .toIntArray();

        assertThat(sum.apply(new int[] {1}, new int[] {2})).containsExactly(3);
        assertThat(sum.apply(new int[] {1, 2}, new int[] {10, 20})).containsExactly(11, 22);
        assertThat(sum.apply(new int[] {1, 2, 3}, new int[] {10})).containsExactly(11, 12, 13);
        assertThat(sum.apply(new int[] {1}, new int[] {10, 20})).containsExactly(11, 21);
        assertThat(plans).hasSize(3);
        assertThatThrownBy(() -> sum.apply(new int[2], new int[3])).hasMessageContaining("do not broadcast together");
    }

    @Test
    void aStateIsReadAndWrittenWhereItLies() {
        Program program = context.compile(Graph.builder("totals")
                .state("total", I32, Dim.of(3))
                .input("x", I32, Dim.of(2))
                .define(g -> {
                    Tensor total = g.input("total");
                    Tensor before = g.add(total, total);
                    g.update(total.slice(0, 1, 3), g.add(total.slice(0, 0, 2), g.input("x")));
                    g.output("y", g.subtract(before, total));
                }));
        Tensor total = Tensor.copyOf(new int[] {1, 2, 3}, 3);
        Map<String, Tensor> tensors = Map.of("total", total, "x", Tensor.wrap(new int[] {10, 20}, 2));

        assertThat(program.run(tensors).get("y").toIntArray()).containsExactly(1, -7, -16);
        program.run(tensors);
        assertThat(total.toIntArray()).containsExactly(1, 11, 31);
        assertThatThrownBy(() -> program.run(Map.of("total", Tensor.wrap(new int[3], 3), "x", tensors.get("x"))))
                .hasMessageStartingWith("the state total cannot be used where it lies");
    }

    @Test
    void onlyAStateCanBeWritten() {
        Graph graph = Graph.builder("test").input("x", F32, ROWS).define(g -> g.update(g.input("x"), g.input("x")));

        assertThatThrownBy(() -> context.compile(graph))
                .hasMessage("update writes F32[40], which is neither a state nor a view of one");
    }

    @Test
    void aDefinitionReadsTheElementsOfAParameter() {
        Program program = context.compile(Graph.builder("cut")
                .input("x", I32, Dim.of(4))
                .parameter("end", I32, Dim.of(1))
                .define(g ->
                        g.output("y", g.input("x").slice(0, 0, g.input("end").toIntArray()[0]))));
        for (int end : new int[] {2, 3, 2}) {
            Map<String, Tensor> tensors =
                    Map.of("x", Tensor.wrap(new int[4], 4), "end", Tensor.wrap(new int[] {end}, 1));
            assertThat(program.run(tensors).get("y").shape()).containsExactly(end);
        }
        assertThat(plans).hasSize(2);
    }

    @Test
    void anInvocationThatHasLostItsMemoryIsRefused() {
        Program program = context.compile(
                Graph.builder("test").input("x", F32, Dim.named("n")).define(g -> g.output("y", g.silu(g.input("x")))));
        Program.Invocation small = program.prepare(Map.of("n", 4), Map.of());
        program.run(Map.of("x", random(1, 4000)));

        assertThatThrownBy(small::run).hasMessageEndingWith("prepare it again");
    }

    @Test
    void aProgramListsItsGraph() {
        Tensor bias = random(1, 6);
        Program program = assertSameBits(ROWS, (ops, x) -> ops.softmax(ops.add(x.reshape(-1, 6), bias)), 2);

        assertThat(program.listing()).isEqualTo("""
                graph test
                  %0: F32[rows, 24] = input x
                  %1: F32[4*rows, 6] = reshape(%0)
                  %2: F32[6] = constant()
                  %3: F32[4*rows, 6] = add(%1, %2)
                  %4: F32[4*rows, 6] = softmax(%3)
                  output y = %4
                """);
    }

    @Test
    void anOpInJavaIsGivenAResultRowMajorWhateverLayoutLoweringChose() {
        Graph.JavaOp copy = (_, inputs, result) ->
                result.segment().copyFrom(inputs.getFirst().segment());
        Program program = context.compile(Graph.builder("test")
                .input("x", F32, Dim.of(3), Dim.of(24))
                .define(g -> g.output(
                        "y", g.apply("copy", copy, List.of(g.silu(g.input("x").transpose(0, 1))), F32, 24, 3))));
        Tensor x = random(1, 3, 24);
        assertThat(program.run(Map.of("x", x)).get("y").digest())
                .isEqualTo(context.silu(x.transpose(0, 1)).digest());
    }

    @Test
    void anOpenExtentIsFoundWhateverSizesComeFirst() {
        Program program = context.compile(Graph.builder("test")
                .input("x", F32, Dim.named("rows"), Dim.of(24))
                .define(g -> g.output(
                        "y",
                        g.input("x")
                                .reshape(List.of(g.input("x").dim(0), Dim.of(0).plus(-1), Dim.of(4))))));
        for (long rows : new long[] {0, 2, 0}) {
            assertThat(program.run(Map.of("x", random(1, rows, 24))).get("y").shape())
                    .containsExactly(rows, 6, 4);
        }
    }

    @Test
    void aPlanOutlivesTheGrowthOfTheWorkspace() {
        assertSameBits(
                Dim.named("rows"), (ops, x) -> x.dim(0).isAtMost(Dim.of(1)) ? ops.silu(x) : ops.gelu(x), 1, 2, 20, 200);
        assertThat(plans).hasSize(2);
    }

    @Test
    void aWorkspaceCanGrowUpToTheContextsLimit() {
        try (Context capped = Context.builder().memoryLimit(2 * 4096).build()) {
            Program program = capped.compile(Graph.builder("test")
                    .input("x", F32, Dim.named("n"))
                    .define(g -> g.output("y", g.silu(g.input("x")))));
            for (long n : new long[] {1000, 1024}) {
                assertThat(program.run(Map.of("x", random(1, n))).get("y").size())
                        .isEqualTo(n);
            }
            assertThatThrownBy(() -> program.run(Map.of("x", random(1, 1025)))).hasMessageContaining("limit of 8192");
            assertThat(program.run(Map.of("x", random(1, 1000))).get("y").digest())
                    .isEqualTo(context.silu(random(1, 1000)).digest());
        }
    }

    @Test
    void layersThatRepeatKeepTheirBitsAtLengthAfterLength() {
        Weights[] weights = {context.pack(random(1, 24, 24)), context.pack(random(2, 24, 24))};
        Tensor fixed = random(3, 9, 24);
        BiFunction<Ops, Tensor, Tensor> layers = (ops, x) -> {
            Tensor y = x;
            for (int i = 0; i < 4; i++) {
                // Its tensors grow at different rates, so their places in the workspace change order.
                Tensor square = ops.softmax(ops.matmul(y, y.transpose(0, 1)));
                Tensor gram = ops.softmax(ops.matmul(fixed, ops.matmul(y.transpose(0, 1), y)));
                y = ops.add(ops.matmul(square, ops.linear(y, weights[i % 2])), gram.slice(0, i, i + 1L));
            }
            return y;
        };
        assertSameBits(Dim.upTo("rows", 32), layers, 13, 14, 32, 23, 24, 25, 15, 31, 13);
        assertThat(plans).containsExactly("");
    }
}
