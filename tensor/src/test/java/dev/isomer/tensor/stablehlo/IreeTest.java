package dev.isomer.tensor.stablehlo;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U16;
import static dev.isomer.compiler.ElementType.U8;
import static java.lang.Float.NEGATIVE_INFINITY;
import static java.lang.Float.NaN;
import static java.lang.Float.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.sizes.Shapes;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Another compiler reads what is exported. */
class IreeTest {
    private static final List<String> UNTRANSLATED_ARRAY_OPS = List.of(
            "reduce argmax argmin cumsum sort argsort topK gather takeAlongAxis gatherNd scatter putAlongAxis scatterNd"
                    .split(" "));

    private final Context context = Context.create();
    private final Map<String, Tensor> inputs = new LinkedHashMap<>();
    private Iree iree;
    private long seed;

    @BeforeEach
    void find(@TempDir Path folder) throws IOException {
        iree = new Iree(folder);
    }

    @AfterEach
    void close() {
        context.close();
    }

    private Tensor random(long... shape) {
        return Tensor.copyOf(
                AwkwardValues.floats(
                        seed++, (int) Shapes.count(Shapes.of(shape)).value(), 0),
                shape);
    }

    private Weights weights(ElementType type, long outputs, long columns) {
        Tensor scale = Tensor.copyOf(new float[] {(float) (1 / Math.sqrt((double) columns))});
        return context.pack(context.convert(context.multiply(random(outputs, columns), scale), type));
    }

    private Graph graph(String name, Consumer<Graph.Scope> definition) {
        Graph.Builder builder = Graph.builder(name);
        inputs.forEach((input, tensor) -> builder.input(
                input,
                tensor.type(),
                LongStream.of(tensor.shape()).mapToObj(Dim::of).toArray(Dim[]::new)));
        return builder.define(definition);
    }

    private void assertIreeAgrees(Graph graph, Hints hints) throws IOException {
        StringBuilder module = new StringBuilder();
        assertThat(graph.exportStableHlo(module, Map.of(), hints)).isEmpty();
        Map<String, Tensor> ours = context.compile(graph).run(inputs);
        Iterator<Tensor> theirs = iree.run(module, List.copyOf(inputs.values()), List.copyOf(ours.values()))
                .iterator();
        List<String> differences = new ArrayList<>();
        ours.forEach((name, tensor) -> {
            double[] expected = numbers(tensor);
            double[] actual = numbers(theirs.next());
            IntStream.range(0, expected.length)
                    .filter(i ->
                            Double.compare(expected[i], actual[i]) != 0 && !(Math.abs(expected[i] - actual[i]) <= 1e-4))
                    .limit(3)
                    .forEach(i -> differences.add(name + "[" + i + "] is " + actual[i] + ", not " + expected[i]));
        });
        assertThat(differences).isEmpty();
    }

    private static double[] numbers(Tensor tensor) {
        if (!tensor.type().isFloat()) {
            return Arrays.stream(tensor.toIntArray()).asDoubleStream().toArray();
        }
        float[] values = tensor.toFloatArray();
        return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
    }

    @Test
    void aTransformerBlockAgrees() throws IOException {
        inputs.put("x", random(2, 9, 48));
        inputs.put("cos", random(9, 4));
        inputs.put("sin", random(9, 4));
        Tensor norm = random(48);
        Weights qkv = weights(F16, (6 + 2 + 2) * 8, 48);
        Weights out = weights(F32, 48, 48);
        Weights gate = weights(BF16, 70, 48);
        Weights up = weights(F32, 70, 48);
        Weights down = weights(BF16, 48, 70);
        Graph block = graph("block", g -> {
            Tensor heads = g.linear(g.rmsNorm(g.input("x"), norm, 1e-5f), qkv)
                    .reshape(2, 9, 10, 8)
                    .transpose(1, 2);
            Tensor attended = g.attention(
                    g.rope(heads.slice(1, 0, 6), g.input("cos"), g.input("sin")),
                    g.rope(heads.slice(1, 6, 8), g.input("cos"), g.input("sin")),
                    heads.slice(1, 8, 10),
                    Attention.plain().withCausal(true));
            Tensor x = g.add(
                    g.input("x"),
                    g.linear(g.convert(attended.transpose(1, 2), F32).reshape(2, 9, 48), out));
            Tensor normed = g.rmsNorm(x, norm, 1e-5f);
            g.output("y", g.add(x, g.linear(g.multiply(g.silu(g.linear(normed, gate)), g.linear(normed, up)), down)));
        });
        assertIreeAgrees(block, Hints.none().parallel("attention", 4, "heads"));
    }

    @Test
    void everyOpAgreesAtItsEdgesToo() throws IOException {
        float[] edges = {NaN, POSITIVE_INFINITY, NEGATIVE_INFINITY, 3e9f, -3e9f, -2.7f, 200.5f, 70000.25f};
        float[] bias = random(3, 5).toFloatArray();
        Arrays.fill(bias, 4, 10, NEGATIVE_INFINITY);
        bias[14] = NEGATIVE_INFINITY;
        float[] spoiled = random(2, 2, 5, 8).toFloatArray();
        spoiled[4 * 8] = NaN;
        spoiled[4 * 8 + 1] = POSITIVE_INFINITY;
        float[] oneNan = random(2, 2, 5, 3).toFloatArray();
        oneNan[4 * 3] = NaN;
        inputs.put("x", random(2, 4, 3, 8));
        inputs.put("half", context.convert(random(3, 8), F16));
        inputs.put("edges", Tensor.copyOf(edges, 8));
        inputs.put("integers", Tensor.copyOf(new int[] {7, -7, 0, -1, 2, -2, 40000, Integer.MIN_VALUE}, 8));
        inputs.put("ids", Tensor.copyOf(new int[] {32, 0, 5, 31}, 2, 2));
        inputs.put("bias", Tensor.copyOf(bias, 3, 5));
        inputs.put("spoiled", Tensor.copyOf(spoiled, 2, 2, 5, 8));
        inputs.put("oneNan", Tensor.copyOf(oneNan, 2, 2, 5, 3));
        inputs.put("keys", random(2, 2, 5, 8));
        Tensor vector = context.convert(random(8), BF16);
        Tensor table = context.convert(random(8, 33), F16).transpose(0, 1);
        Tensor batch = random(5, 1, 1, 8, 6);
        Tensor mask = Tensor.copyOf(
                new boolean[] {true, false, true, true, false, false, false, false, false, false}, 2, 1, 1, 5);
        Weights packed = weights(BF16, 33, 8);
        Weights filters = weights(F16, 4, 6);
        Graph graph = graph("ops", g -> {
            Tensor x = g.input("x");
            Tensor half = g.input("half");
            Tensor edge = g.input("edges");
            Tensor whole = g.input("integers");
            Tensor keys = g.input("keys");
            Tensor bad = g.input("spoiled");
            Attention causal = Attention.plain().withCausal(true);
            g.output("arithmetic", g.add(g.multiply(g.subtract(half, x), vector), g.divide(x, vector)));
            g.output("extremes", g.maximum(vector, g.minimum(half, edge)));
            g.output("quotients", g.divide(whole.reshape(8, 1), whole));
            g.output("wrapped", g.maximum(g.multiply(whole, whole), g.convert(whole, U8)));
            for (ElementType type : List.of(I32, I16, U16, I8, U8)) {
                g.output("as " + type, g.convert(g.convert(edge, type), I32));
            }
            g.output("as F16", g.convert(whole, F16));
            g.output("as BF16", g.convert(g.convert(x, BF16), F32));
            g.output(
                    "activations",
                    g.add(g.add(g.silu(edge), g.gelu(edge)), g.geluTanh(edge)).slice(0, 0, 3));
            g.output("gelu", g.gelu(g.multiply(x, vector)));
            g.output("geluTanh", g.geluTanh(g.silu(g.multiply(x, vector))));
            g.output("matmul", g.matmul(x, half.transpose(0, 1)));
            g.output("batched", g.matmul(x, batch));
            g.output("linear", g.linear(half.slice(0, 1, 2).reshape(8), packed));
            g.output("softmax", g.softmax(g.input("bias")));
            g.output(
                    "norms",
                    g.layerNorm(
                            g.rmsNorm(x, vector, 0.5f),
                            vector,
                            half.slice(0, 2, 3).reshape(8),
                            0.25f));
            g.output("rope", g.rope(x, half.slice(1, 0, 4), vector.slice(0, 4, 8)));
            g.output("embedding", g.add(g.embedding(table, g.input("ids")), g.embedding(packed, g.input("ids"))));
            g.output(
                    "plain",
                    g.attention(x, keys, keys.slice(3, 1, 4), Attention.plain().withScale(0.7f)));
            g.output("causal", g.attention(x, keys, g.input("oneNan"), causal));
            g.output("fewer keys", g.attention(x, keys.slice(2, 0, 2), keys.slice(2, 3, 5), causal));
            g.output("biased", g.attention(x, bad, bad, Attention.plain().withMask(g.input("bias"))));
            g.output("sinks", g.attention(x, keys, keys, causal.withSinks(vector.slice(0, 0, x.shape(1)))));
            g.output("masked", g.attention(x, bad, bad, causal.withMask(mask)));
            Window window = Window.of(2, 3).withStride(2, 1).withDilation(1, 2).withPadding(1);
            Convolution layer = Convolution.of(window)
                    .withGroups(2)
                    .withBias(vector.slice(0, 0, 4))
                    .withActivation(Convolution.Activation.RELU);
            g.output("convolve", g.convolve(keys, filters, layer.withResidual(g.convolve(keys, filters, layer))));
            g.output("convolve a line", g.convolve(keys.reshape(2, 2, 40), filters, Convolution.of(Window.of(3))));
            Convolution spreading = Convolution.transposed(window, 1, 0).withGroups(2);
            g.output(
                    "transposed",
                    g.convolve(keys, keys.reshape(-1).slice(0, 0, 36).reshape(2, 3, 2, 3), spreading));
            g.output("row and column", g.matmul(keys.reshape(-1), keys.reshape(-1)));
            g.output("pools", g.add(g.maxPool(keys, window), g.averagePool(keys, window)));
            g.output("no keys", g.attention(x, keys.slice(2, 0, 0), keys.slice(2, 0, 0)));
            g.output(
                    "neighbours",
                    g.ropeNeighbours(x, x.slice(3, 0, x.shape(3) / 2), x.slice(3, 1, x.shape(3) / 2 + 1)));
            List<Dim> counts = List.of(Dim.of(2), Dim.of(1));
            g.output("sum and mean", g.add(g.sum(x, true, 0, 2), g.mean(half)));
            g.output("prod and min", g.add(g.prod(whole), g.min(g.convert(whole, U8))));
            g.output("max", g.max(g.input("bias"), 1));
            g.output("concat", g.concat(List.of(whole, g.arange(Dim.of(3))), 0));
            g.output("pad", g.pad(x, counts, counts.reversed(), vector.slice(0, 0, 1)));
            g.output("slice", g.slice(half, 1, Dim.of(1), Dim.of(8), 3));
            g.output("flip", g.flip(x, 0, -1));
            g.output("tile", g.tile(half, counts));
            elementwise(g, edge, whole, x);
            g.output("no terms", g.matmul(x.slice(3, 0, 0), table.slice(0, 0, 0)));
        });
        StringBuilder text = new StringBuilder();
        graph.exportStableHlo(text);
        assertThat(Stream.of(Ops.class.getMethods()).map(Method::getName).distinct())
                .filteredOn(op -> !Set.of("map", "ropeNeighbours").contains(op))
                .filteredOn(op -> !UNTRANSLATED_ARRAY_OPS.contains(op))
                .filteredOn(op -> !Set.of(
                                "resize", "matmulQuantized", "matmulBlocks", "convolveQuantized", "checked", "vectorOf")
                        .contains(op))
                .filteredOn(op -> !Set.of("causalConvolution", "gatedDeltaRule", "selectiveScan")
                        .contains(op))
                .filteredOn(op -> !Set.of("groupByExpert", "expertLinear", "groupedLinear", "combineExperts")
                        .contains(op))
                .allSatisfy(op -> assertThat(text).contains("loc(\"" + op));
        assertIreeAgrees(graph, Hints.none());
    }

    /** The ops that are several have a scope, so that the export names them. */
    private static void elementwise(Graph.Scope g, Tensor edge, Tensor whole, Tensor x) {
        Tensor column = whole.unsqueeze(1);
        Tensor small = g.remainder(whole, Tensor.wrap(new int[] {4}));
        Tensor positive = g.add(g.abs(x), Tensor.wrap(new float[] {0.5f}));
        Tensor one = Tensor.wrap(new int[] {1});
        List<Tensor> results = List.of(
                g.negative(whole),
                g.sign(edge),
                g.relu(edge),
                g.floor(edge),
                g.ceil(edge),
                g.round(edge),
                g.reciprocal(positive),
                g.sqrt(positive),
                g.exp(x),
                g.expm1(x),
                g.log(positive),
                g.sin(x),
                g.cos(x),
                g.tan(g.tanh(x)),
                g.erf(x),
                g.sigmoid(x),
                g.softplus(edge),
                g.power(positive, x),
                g.power(small, small.unsqueeze(1)),
                g.remainder(column, whole),
                g.clip(edge, x.slice(3, 0, 1), positive),
                g.bitwiseXor(g.bitwiseAnd(column, whole), g.bitwiseOr(small, g.bitwiseNot(column))),
                g.equal(column, whole),
                g.notEqual(edge, x),
                g.less(edge, x),
                g.lessEqual(column, whole),
                g.greater(edge, x),
                g.greaterEqual(column, whole),
                g.isNaN(edge),
                g.logicalNot(whole),
                g.logicalAnd(column, edge),
                g.logicalOr(column, small),
                g.logicalXor(column, small),
                g.where(small, edge, x),
                g.scope("logSoftmax").logSoftmax(x),
                g.scope("logSumExp").logSumExp(x, false, 1, 3),
                g.scope("triu").triu(x, one),
                g.scope("tril").tril(x, one),
                g.scope("oneHot").oneHot(whole, Dim.of(3)),
                g.scope("depthToSpace").negative(g.depthToSpace(x, 2, true)),
                g.scope("spaceToDepth").negative(g.spaceToDepth(x.slice(2, 0, 2), 2, false)));
        IntStream.range(0, results.size()).forEach(i -> g.output("elementwise " + i, results.get(i)));
    }

    @Test
    void randomViewsOfInputsAndOfConstantsHaveTheirElements() throws IOException {
        inputs.put("x", random(720));
        Tensor constant = random(720);
        Tensor windows = Tensor.wrap(constant.segment(), F32, new long[] {4, 5}, new long[] {2, 1});
        Graph graph = graph("views", g -> {
            for (int i = 0; i < 40; i++) {
                g.output("view" + i, view(i % 4 == 0 ? constant : g.input("x"), new SplittableRandom(i)));
            }
            g.output("windows", windows);
            // Each row starts late in one row of the place and ends in the next, and the last is cut short.
            g.output("padded", g.input("x").slice(0, 6, 720).reshape(17, 42).slice(1, 3, 42));
            g.output(
                    "ragged",
                    g.input("x")
                            .slice(0, 0, 700)
                            .reshape(100, 7)
                            .slice(1, 1, 7)
                            .reshape(100, 2, 3)
                            .slice(2, 1, 3));
        });
        assertIreeAgrees(graph, Hints.none());
    }

    private static Tensor view(Tensor flat, SplittableRandom random) {
        long rows = random.nextLong(1, 12);
        long start = random.nextLong(721 - rows * 60);
        Tensor view = flat.slice(0, start, start + rows * 60).reshape(rows, 1, 5, 12);
        for (int step = 0; step < 4; step++) {
            int d = random.nextInt(4);
            long from = random.nextLong(view.shape(d));
            view = random.nextBoolean()
                    ? view.transpose(d, random.nextInt(4))
                    : view.slice(d, from, random.nextLong(from, view.shape(d)) + 1);
        }
        if (random.nextInt(3) == 0) {
            view = view.broadcastTo(LongStream.of(view.shape())
                    .map(extent -> Math.max(2, extent))
                    .toArray());
        }
        return view;
    }

    @Test
    void namesComeBackFromTheParserAsTheyWere() throws IOException {
        String awkward = "a \"b\" \\ %0 }\n// é\t😀";
        inputs.put(awkward, random(2, 2));
        Graph graph =
                graph("g" + awkward, g -> g.output("1st", g.scope(awkward).matmul(g.input(awkward), g.input(awkward))));
        StringBuilder module = new StringBuilder();
        graph.exportStableHlo(module, Map.of(), Hints.none().parallel("", "rows"));
        assertThat(iree.names(module)).containsExactlyInAnyOrder("g" + awkward, awkward, "1st", awkward + "/matmul");
    }
}
