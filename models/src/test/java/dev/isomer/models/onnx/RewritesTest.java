package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.models.onnx.SeededGraphs.attention;
import static dev.isomer.models.onnx.SeededGraphs.batchNorm;
import static dev.isomer.models.onnx.SeededGraphs.convolved;
import static dev.isomer.models.onnx.SeededGraphs.gelu;
import static dev.isomer.models.onnx.SeededGraphs.layerNorm;
import static dev.isomer.models.onnx.SeededGraphs.random;
import static dev.isomer.models.onnx.SeededGraphs.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.offset;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.BoundProgram;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What import makes of decomposed ops, and that the result has the same bits everywhere. */
class RewritesTest {
    private final Context context = Context.create();

    @AfterEach
    void close() {
        context.close();
    }

    private static Network load(Context on, BiFunction<OnnxWriter, String, String> body) {
        OnnxWriter g = new OnnxWriter(13);
        g.output("y", body.apply(g, g.input("x", FLOAT, "batch", 2, 5, 8)), FLOAT);
        return Network.load(new ByteArrayInputStream(g.toBytes()), "test", on);
    }

    private static Tensor run(Network network, Tensor x) {
        return network.run(Map.of("x", x), Map.of(), null, () -> false).get("y");
    }

    /** Returns the ops that the kernels do, fused or not, and their result. */
    private Traced trace(BiFunction<OnnxWriter, String, String> body) {
        try (Network network = load(context, body)) {
            Tensor x = random(3, 2, 5, 8);
            StringBuilder nodes = new StringBuilder();
            network.visit(
                    Map.of("x", x),
                    run -> nodes.append(((BoundProgram) run).kernels().nodes()));
            return new Traced(nodes.toString(), run(network, x));
        }
    }

    private record Traced(String nodes, Tensor y) {}

    @Test
    void geluIsRecognisedOnlyWithItsOwnConstants() {
        Traced whole = trace((g, x) -> gelu(g, x, (float) Math.sqrt(2)));
        assertThat(whole.nodes()).doesNotContain("Erf");
        assertThat(whole.y().digest())
                .isEqualTo(context.gelu(random(3, 2, 5, 8)).digest());
        assertThat(trace((g, x) -> gelu(g, x, 1.414f)).nodes()).contains("Erf");
    }

    @Test
    void hugeConstantsThatRepeatOneNumberAreRefusedAtLoad() {
        assertThatThrownBy(() -> load(context, (g, x) -> g.op("MatMul", x, huge(g))))
                .hasMessageContaining("only repeat a few numbers");
        assertThatThrownBy(() -> load(context, (g, _) -> g.op("Det", huge(g)))).hasMessageContaining("over 2048 rows");
    }

    private static String huge(OnnxWriter g) {
        return g.op("ConstantOfShape", g.longs(1 << 21, 1 << 21));
    }

    /** Slices the last axis to 8, which the network works out from the elements of one tensor and the shape of another. */
    private static String sliced(OnnxWriter g, String y, String elements, String shaped) {
        String flat = g.op("Reshape", elements, g.longs(-1));
        String end = g.op("Max", g.op("ArgMax", flat), g.op("Slice", g.op("Shape", shaped), g.longs(3), g.longs(4)));
        return g.op("Slice", y, g.longs(0), end, g.longs(3));
    }

    /** Stored results have these bits. */
    @Test
    void whatFollowsFromAnInputThatDecidesASizeIsNotRewritten() {
        Traced early = trace((g, x) -> sliced(g, gelu(g, x, (float) Math.sqrt(2)), x, x));
        assertThat(early.nodes()).contains("Erf");
    }

    @Test
    void aPatternWhoseShapeDecidesAComputedSizeIsRewrittenWhole() {
        OnnxWriter g = new OnnxWriter(13);
        String y = gelu(g, g.input("x", FLOAT, "batch", 2, 5, 8), (float) Math.sqrt(2));
        g.output("y", sliced(g, y, g.input("scores", FLOAT, 3), y), FLOAT);
        try (Network network = Network.load(new ByteArrayInputStream(g.toBytes()), "test", context)) {
            Tensor x = random(3, 2, 5, 8);
            Map<String, Tensor> outputs = network.run(Map.of("x", x, "scores", random(3)), Map.of(), null, () -> false);
            assertThat(outputs.get("y").digest()).isEqualTo(context.gelu(x).digest());
        }
    }

    @Test
    void layerNormIsRecognisedOnlyAlongTheLastAxis() {
        Traced whole = trace((g, x) -> layerNorm(g, x, -1));
        assertThat(whole.nodes()).isEqualTo("[Add/layerNorm]");
        assertThat(whole.y().digest())
                .isEqualTo(context.layerNorm(random(3, 2, 5, 8), random(8), random(8), 1e-5f)
                        .digest());
        assertThat(trace((g, x) -> layerNorm(g, x, 2)).nodes())
                .contains("ReduceMean")
                .doesNotContain("layerNorm");
    }

    @Test
    void attentionIsRecognisedOnlyWithItsSoftmaxOverTheKeys() {
        Traced whole = trace((g, x) -> attention(g, x, 3));
        Tensor x = random(3, 2, 5, 8);
        Attention options = Attention.plain().withScale(0.25f).withMask(random(5, 5));
        assertThat(whole.nodes()).contains("attention").doesNotContain("softmax");
        assertThat(whole.y().digest())
                .isEqualTo(context.attention(x, x, x, options).digest());
        assertThat(trace((g, in) -> attention(g, in, 2)).nodes())
                .contains("softmax")
                .doesNotContain("attention");
    }

    @Test
    void attentionInBfloat16IsRoundedOnlyAtItsEnd() {
        Map<String, ?> narrow = Map.of("to", OnnxWriter.BFLOAT16);
        Traced whole = trace((g, x) -> {
            String rounded = g.op("Cast", narrow, x);
            String weights = g.op("Softmax", SeededGraphs.scores(g, rounded));
            return g.op("Cast", Map.of("to", FLOAT), g.op("MatMul", weights, rounded));
        });
        Tensor x = context.convert(random(3, 2, 5, 8), ElementType.BF16);
        Tensor expected = context.attention(x, x, x, Attention.plain().withScale(1));
        assertThat(whole.y().digest())
                .isEqualTo(context.convert(expected, ElementType.BF16).digest());
    }

    @Test
    void aBatchNormIsFoldedUnlessSomethingElseReadsTheConvolution() {
        Traced folded = trace((g, x) -> batchNorm(g, convolved(g, x, 2)));
        Traced apart = trace((g, x) -> {
            String sums = convolved(g, x, 2);
            return g.op("Add", batchNorm(g, sums), g.op("Sub", sums, sums));
        });
        assertThat(folded.nodes()).doesNotContain("BatchNormalization");
        assertThat(apart.nodes()).contains("BatchNormalization");
        assertThat(folded.y().toFloatArray()).containsExactly(apart.y().toFloatArray(), offset(1e-5f));
    }

    private static String block(OnnxWriter g, String x) {
        String image = g.op("Relu", batchNorm(g, convolved(g, x, 2)));
        String mixed = layerNorm(g, g.op("Add", attention(g, image, 3), x), -1);
        String wide = gelu(g, g.op("MatMul", mixed, weights(g, 8, 40)), (float) Math.sqrt(2));
        String joined = g.op("Concat", Map.of("axis", 3), wide, image);
        return g.op("ReduceSum", Map.of("keepdims", 0), joined, g.longs(1, 2));
    }

    static List<? extends Target> targets() {
        return Targets.underTest();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void aBatchOnThreeThreadsEqualsItsRowsAloneInTheInterpreter(Target target) {
        try (Schedule.Dedicated three = Schedule.dedicated(3);
                Context fast = Context.builder().target(target).schedule(three).build();
                Context plain = Context.builder()
                        .target(Targets.reference())
                        .schedule(Schedule.sequential())
                        .build();
                Network together = load(fast, RewritesTest::block);
                Network alone = load(plain, RewritesTest::block)) {
            Tensor x = random(5, 2, 5, 8);
            Tensor y = run(together, x);
            for (long row = 0; row < 5; row++) {
                assertThat(y.slice(0, row, row + 1).digest())
                        .isEqualTo(run(alone, x.slice(0, row, row + 1)).digest());
            }
        }
    }
}
