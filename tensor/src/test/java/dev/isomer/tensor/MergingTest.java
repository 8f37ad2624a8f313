package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Products that share their rows, and rotations before a cache, take fewer kernels in a graph and keep the bits of their ops. */
class MergingTest {
    private static final int INPUTS = 256;

    @AutoClose
    private final Context context = Context.create();

    private final SplittableRandom random = new SplittableRandom(1);

    private Tensor seeded(long... shape) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat(-1, 1);
        }
        return Tensor.copyOf(values, shape);
    }

    private Weights weights(WeightFormat format, long outputs) {
        if (!format.quantized()) {
            return context.pack(context.convert(seeded(outputs, INPUTS), ElementType.valueOf(format.name())));
        }
        Tensor blocks =
                Tensor.zeros(ElementType.U8, outputs, (long) INPUTS / format.blockLength() * format.blockBytes());
        // Such bytes make small finite scales.
        for (long i = 0; i < blocks.size(); i++) {
            blocks.segment().set(ValueLayout.JAVA_BYTE, i, (byte) random.nextInt(0x30));
        }
        return context.pack(blocks, format);
    }

    /** Checks the results against those of the ops run one by one, and returns the nodes of products. */
    private List<String> products(Hints hints, BiFunction<Ops, Tensor, List<Tensor>> ops) {
        Graph graph = Graph.builder("products")
                .input("x", ElementType.F32, Dim.upTo("rows", 20), Dim.of(INPUTS))
                .define(g -> {
                    List<Tensor> results = ops.apply(g, g.input("x"));
                    for (int i = 0; i < results.size(); i++) {
                        g.output("y" + i, results.get(i));
                    }
                });
        try (Program program = context.compile(graph, hints)) {
            for (int rows : new int[] {1, 19}) {
                Tensor x = seeded(rows, INPUTS);
                List<Tensor> expected = ops.apply(context, x);
                Map<String, Tensor> results = program.run(Map.of("x", x));
                for (int i = 0; i < expected.size(); i++) {
                    assertThat(results.get("y" + i).digest())
                            .isEqualTo(expected.get(i).digest());
                }
            }
            assertThat(program.diagnostics()).isEmpty();
            return program.nodes().stream()
                    .map(Program.Node::name)
                    .filter(name -> !name.endsWith("/round"))
                    .toList();
        }
    }

    private static List<Weights> thirds(Weights all) {
        return List.of(all.rows(0, 64), all.rows(64, 96), all.rows(96, 117));
    }

    @ParameterizedTest
    @EnumSource(names = {"F32", "BF16", "Q4_0", "Q6_K"})
    void neighbouringRowsOfWeightsMakeOneProduct(WeightFormat format) {
        List<Weights> parts = thirds(weights(format, 117));
        assertThat(products(
                        Hints.none(),
                        (ops, x) ->
                                parts.stream().map(part -> ops.linear(x, part)).toList()))
                .containsExactly("linear");
    }

    @Test
    void theirBiasesAreJoinedToo() {
        List<Weights> parts = thirds(weights(WeightFormat.F32, 117));
        List<Tensor> biases = parts.stream().map(part -> seeded(part.outputs())).toList();
        assertThat(products(
                        Hints.none(),
                        (ops, x) -> IntStream.range(0, 3)
                                .mapToObj(i -> ops.add(ops.linear(x, parts.get(i)), biases.get(i)))
                                .toList()))
                .containsExactly("linear");
    }

    @Test
    void rowsOutOfOrderStayApart() {
        List<Weights> parts = thirds(weights(WeightFormat.F32, 117)).reversed();
        assertThat(products(
                        Hints.none(),
                        (ops, x) ->
                                parts.stream().map(part -> ops.linear(x, part)).toList()))
                .hasSize(3);
    }

    @ParameterizedTest
    @EnumSource(names = {"F32", "BF16", "Q4_0", "Q4_K", "IQ2_XS"})
    void aGateAndWhatItGatesAreOneKernel(WeightFormat format) {
        Weights gate = weights(format, 70);
        Weights up = weights(format, 70);
        Tensor gateBias = seeded(70);
        Tensor upBias = seeded(70);
        assertThat(products(
                        Hints.none(),
                        (ops, x) -> List.of(ops.divide(
                                ops.silu(ops.add(ops.linear(x, gate), gateBias)),
                                ops.subtract(upBias, ops.linear(x, up))))))
                .hasSize(1);
    }

    @Test
    void productsOfOtherRowsOrWithAHintOfTheirOwnStayApart() {
        Weights gate = weights(WeightFormat.F32, 70);
        Weights up = weights(WeightFormat.F32, 70);
        assertThat(products(
                        Hints.none().parallel("linear", "rows"),
                        (ops, x) -> List.of(ops.multiply(ops.linear(x, gate), ops.linear(x, up)))))
                .hasSize(2);
        assertThat(products(
                        Hints.none(),
                        (ops, x) -> List.of(ops.multiply(ops.linear(x, gate), ops.linear(ops.softmax(x), up)))))
                .hasSize(3);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void rotationsAndCacheWritesAreOneKernel(boolean neighbours) {
        Map<String, Tensor> step = Map.of(
                "q",
                seeded(3, 4, 32),
                "k",
                seeded(3, 2, 32),
                "v",
                seeded(3, 2, 32),
                "cos",
                seeded(3, 1, 16),
                "sin",
                seeded(3, 1, 16));
        Tensor before = seeded(2, 2 * 2 * KvCache.PAGE * 32);
        BiFunction<Ops, Function<String, Tensor>, Tensor> attend = (ops, in) -> {
            UnaryOperator<Tensor> rotate = x -> neighbours
                    ? ops.ropeNeighbours(x, in.apply("cos"), in.apply("sin"))
                    : ops.rope(x, in.apply("cos"), in.apply("sin"));
            KvCache cache = KvCache.of(
                    in.apply("cache"),
                    Tensor.copyOf(new int[] {1, 0}, 1, 2),
                    Tensor.copyOf(new int[] {63, 64, 65}, 3),
                    Tensor.copyOf(new int[] {127, 0, 1}, 3));
            return ops.attention(rotate.apply(in.apply("q")), rotate.apply(in.apply("k")), in.apply("v"), cache);
        };
        Map<String, Tensor> expected = new HashMap<>(step);
        expected.put("cache", context.convert(before, ElementType.F16));
        String digest = attend.apply(context, expected::get).digest();

        Graph.Builder builder = Graph.builder("step")
                .state("cache", ElementType.F16, before.dims().toArray(Dim[]::new));
        step.forEach((name, x) -> builder.input(name, ElementType.F32, x.dims().toArray(Dim[]::new)));
        Graph graph = builder.define(g -> g.output("y", attend.apply(g, g::input)));
        for (Target target : Targets.underTest()) {
            try (Context other = Context.builder().target(target).build();
                    Program program = other.compile(graph)) {
                Map<String, Tensor> given = new HashMap<>(step);
                given.put("cache", context.convert(before, ElementType.F16));
                assertThat(program.run(given).get("y").digest()).isEqualTo(digest);
                assertThat(given.get("cache").digest())
                        .isEqualTo(expected.get("cache").digest());
                assertThat(program.nodes())
                        .extracting(Program.Node::name)
                        .containsExactly("attention/ropeCacheWrite", "attention");
            }
        }
    }
}
