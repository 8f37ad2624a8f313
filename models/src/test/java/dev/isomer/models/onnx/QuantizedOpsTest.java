package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT32;
import static dev.isomer.formats.onnx.OnnxWriter.INT8;
import static dev.isomer.formats.onnx.OnnxWriter.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.offset;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.BoundProgram;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Holds each quantized op to the standard ops that it stands for. Scales are powers of two, so that floats are exact too. */
class QuantizedOpsTest {
    private static final String MICROSOFT = "com.microsoft.";
    private static final Context CONTEXT = Context.create();
    private static final Tensor X = SeededGraphs.random(2, 3, 5, 8);
    private static final float STEP = 0x1p-6f;

    @AfterAll
    static void close() {
        CONTEXT.close();
    }

    private record Traced(String nodes, Tensor result) {
        float[] y() {
            return result.toFloatArray();
        }
    }

    private static Traced run(BiFunction<OnnxWriter, String, String> body) {
        OnnxWriter g = new OnnxWriter(21).opset("com.microsoft", 1);
        g.output("y", body.apply(g, g.input("x", FLOAT, "batch", 3, 5, 8)), FLOAT);
        try (Network network = Network.load(new ByteArrayInputStream(g.toBytes()), "test", CONTEXT)) {
            Map<String, Tensor> inputs = Map.of("x", X);
            StringBuilder nodes = new StringBuilder();
            network.visit(
                    inputs, run -> nodes.append(((BoundProgram) run).kernels().nodes()));
            return new Traced(
                    nodes.toString(),
                    network.run(inputs, Map.of(), null, () -> false).get("y"));
        }
    }

    private static byte[] random(long count) {
        byte[] bytes = new byte[(int) count];
        new SplittableRandom(count).nextBytes(bytes);
        return bytes;
    }

    private static String bytes(OnnxWriter g, int type, long... shape) {
        return g.constant(type, random(Arrays.stream(shape).reduce(1, Math::multiplyExact)), shape);
    }

    private static String zero(OnnxWriter g) {
        return g.constant(UINT8, new byte[] {100});
    }

    private static String quantized(OnnxWriter g, String x, float scale) {
        return g.op("QuantizeLinear", x, g.scalar(scale), zero(g));
    }

    private static String dequantized(OnnxWriter g, String codes, float scale) {
        return g.op("DequantizeLinear", codes, g.scalar(scale), zero(g));
    }

    private static String pair(OnnxWriter g, String x, float scale) {
        return dequantized(g, quantized(g, x, scale), scale);
    }

    private static String scales(OnnxWriter g, int count, float least) {
        float[] scales = new float[count];
        IntStream.range(0, count).forEach(i -> scales[i] = least * (1 + i % 2));
        return g.floats(scales, count);
    }

    private static String weights(OnnxWriter g, int axis, long... shape) {
        return g.op(
                "DequantizeLinear", Map.of("axis", axis), bytes(g, INT8, shape), scales(g, (int) shape[axis], 0x1p-9f));
    }

    private static String bias(OnnxWriter g, int count, float scale) {
        ByteBuffer terms = ByteBuffer.allocate(4 * count).order(ByteOrder.LITTLE_ENDIAN);
        IntStream.range(0, count).forEach(i -> terms.putInt(i == 1 ? Integer.MAX_VALUE : 1001 * i - 3000));
        return g.op(
                "DequantizeLinear",
                Map.of("axis", 0),
                g.constant(INT32, terms.array(), count),
                scales(g, count, scale));
    }

    /** @param apart whether a node that changes nothing keeps each product from its QuantizeLinear */
    private static String layers(OnnxWriter g, String x, boolean apart) {
        BiFunction<String, Float, String> out = (y, scale) -> pair(g, apart ? g.op("Identity", y) : y, scale);
        Map<String, ?> padded = Map.of("pads", new long[] {1, 0, 0, 1});
        String sums = g.op("Conv", padded, pair(g, x, STEP), weights(g, 0, 6, 3, 2, 2), bias(g, 6, STEP * 0x1p-9f));
        String image = out.apply(g.op("Relu", sums), STEP);
        String pooled = out.apply(g.op("MaxPool", Map.of("kernel_shape", new long[] {2, 1}), image), STEP);
        String mixed = out.apply(g.op("MatMul", pooled, weights(g, 1, 8, 2)), STEP);
        String rows = pair(g, g.op("Flatten", mixed), STEP);
        return out.apply(
                g.op("Gemm", Map.of("transB", 1), rows, weights(g, 0, 7, 48), bias(g, 7, STEP * 0x1p-9f)), 2 * STEP);
    }

    @Test
    void productsBetweenQdqPairsRunInIntegers() {
        Traced fused = run((g, x) -> layers(g, x, false));
        Traced floats = run((g, x) -> layers(g, x, true));
        assertThat(fused.nodes())
                .contains("convolveQuantized", "matmulQuantized")
                .doesNotContain("/linear");
        assertThat(floats.nodes()).contains("/linear").doesNotContain("Quantized");
        assertThat(fused.y()).isEqualTo(floats.y());
    }

    @Test
    void scalesThatIntegerSumsCannotFollowStayInFloats() {
        Traced alongTerms = run((g, x) -> pair(g, g.op("MatMul", pair(g, x, STEP), weights(g, 0, 8, 8)), STEP));
        Traced otherBias = run((g, x) ->
                pair(g, g.op("Conv", pair(g, x, STEP), weights(g, 0, 6, 3, 2, 2), bias(g, 6, 0x1p-12f)), STEP));
        assertThat(alongTerms.nodes() + otherBias.nodes()).doesNotContain("Quantized");
    }

    @Test
    void theOperatorFormEqualsItsFloats() {
        Traced operators = run((g, x) -> {
            String a = quantized(g, x, STEP);
            String step = g.scalar(STEP);
            String z = zero(g);
            String gate = g.op(MICROSOFT + "QLinearSigmoid", a, step, z, step, z);
            String sum = g.op(MICROSOFT + "QLinearAdd", a, step, z, gate, step, z, g.scalar(2 * STEP), z);
            String both = g.op(
                    MICROSOFT + "QLinearConcat", Map.of("axis", 1), step, z, sum, g.scalar(2 * STEP), z, a, step, z);
            return dequantized(g, g.op(MICROSOFT + "QLinearGlobalAveragePool", both, step, z, step, z), STEP);
        });
        Traced floats = run((g, x) -> {
            String a = pair(g, x, STEP);
            String sum = pair(g, g.op("Add", a, pair(g, g.op("Sigmoid", a), STEP)), 2 * STEP);
            return pair(g, g.op("GlobalAveragePool", pair(g, g.op("Concat", Map.of("axis", 1), sum, a), STEP)), STEP);
        });
        assertThat(operators.y()).isEqualTo(floats.y());
    }

    /** Returns what 4 rows of 3 blocks of 16 codes stand for, with the zero points and scales of {@link #packed}. */
    private static float[] unpacked() {
        byte[] codes = random(4 * 24);
        byte[] zeros = random(4 * 2);
        float[] weights = new float[4 * 48];
        for (int i = 0; i < weights.length; i++) {
            int block = i % 48 / 16;
            int zero = (zeros[i / 48 * 2 + block / 2] >> (block % 2 * 4)) & 15;
            weights[i] = (((codes[i / 2] >> (i % 2 * 4)) & 15) - zero) * STEP * (1 + i / 16 % 2);
        }
        return weights;
    }

    private static String packed(OnnxWriter g, String x, int level, int terms) {
        return g.op(
                MICROSOFT + "MatMulNBits",
                Map.of("K", terms, "N", 4, "bits", 4, "block_size", 16, "accuracy_level", level),
                g.op("Flatten", Map.of("axis", 2), x),
                bytes(g, UINT8, 4, 3, 8),
                scales(g, 12, STEP),
                bytes(g, UINT8, 4, 2));
    }

    @Test
    void fourBitWeightsGiveTheBitsOfTheirFloatsUnlessTheLevelAllowsRounding() {
        Tensor weights = Tensor.copyOf(unpacked(), 4, 48).slice(1, 0, 40).transpose(0, 1);
        float[] exact = CONTEXT.matmul(X.reshape(6, 40), weights).toFloatArray();
        assertThat(run((g, x) -> packed(g, x, 0, 40)).y()).isEqualTo(exact);
        assertThat(run((g, x) -> packed(g, x, 4, 40)).y()).isNotEqualTo(exact).containsExactly(exact, offset(0.01f));
        assertThatThrownBy(() -> run((g, x) -> packed(g, x, 0, 49)))
                .hasMessageContaining("its input 1 must have 4 rows of 32");
    }

    @Test
    void rowsOfBlocksAreGatheredAndAnIndexOutOfRangeGivesZeros() {
        Traced rows = run((g, _) -> g.op(
                MICROSOFT + "GatherBlockQuantized",
                Map.of("block_size", 16),
                bytes(g, UINT8, 4, 24),
                g.longs(-1, 4),
                g.op("Reshape", scales(g, 12, STEP), g.longs(4, 3)),
                bytes(g, UINT8, 4, 2)));
        assertThat(rows.y()).isEqualTo(Arrays.copyOfRange(unpacked(), 3 * 48, 5 * 48));
    }
}
