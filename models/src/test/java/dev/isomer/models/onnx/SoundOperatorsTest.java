package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT32;
import static dev.isomer.formats.onnx.OnnxWriter.INT8;
import static dev.isomer.models.onnx.SeededGraphs.random;
import static dev.isomer.models.onnx.SeededGraphs.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The recurrent ops and the transforms, beyond what ONNX's node tests have of them. */
class SoundOperatorsTest {
    private final AtomicInteger plans = new AtomicInteger();
    private final OnnxWriter g = new OnnxWriter(20);

    @AutoClose
    private final Context context = Context.builder()
            .sink(event -> plans.addAndGet(event instanceof TraceEvent.Planning ? 1 : 0))
            .build();

    private OnnxModel load() {
        return OnnxModel.builder().context(context).load(new ByteArrayInputStream(g.toBytes()));
    }

    private String part(String x, int axis, int index) {
        return g.op("Slice", x, g.longs(index), g.longs(index + 1L), g.longs(axis));
    }

    private String flipped(String x) {
        return g.op("Slice", x, g.longs(-1), g.longs(Long.MIN_VALUE), g.longs(0), g.longs(-1));
    }

    @ParameterizedTest
    @CsvSource({"LSTM, 4", "GRU, 3"})
    void aShortSequenceRunsBackwardsFromItsOwnEndAndThenGivesZeros(String op, int gates) {
        String x = g.input("x", FLOAT, "steps", 2, 3);
        String w = weights(g, 2, gates * 5L, 3);
        String r = weights(g, 2, gates * 5L, 5);
        String lengths = g.input("lengths", INT32, 2);
        g.output("both", g.op(op, Map.of("direction", "bidirectional"), x, w, r, "", lengths), FLOAT, "steps", 2, 2, 5);
        String alone = flipped(g.op("Slice", part(x, 1, 1), g.longs(0), g.longs(3)));
        g.output("alone", flipped(g.op(op, alone, part(w, 0, 1), part(r, 0, 1))), FLOAT, 3, 1, 1, 5);
        try (OnnxModel model = load()) {
            for (int steps = 5; steps <= 6; steps++) {
                Map<String, Tensor> y =
                        model.run(Map.of("x", random(steps, 2, 3), "lengths", Tensor.copyOf(new int[] {steps, 3}, 2)));
                Tensor second = y.get("both").slice(1, 1, 2).slice(2, 1, 2);
                assertThat(second.slice(0, 0, 3).digest())
                        .isEqualTo(y.get("alone").digest());
                assertThat(second.slice(0, 3, steps).toFloatArray()).containsOnly(0);
            }
            assertThat(plans).hasValue(1);
            Map<String, Tensor> tooLong = Map.of("x", random(6, 2, 3), "lengths", Tensor.copyOf(new int[] {7, 3}, 2));
            assertThatThrownBy(() -> model.run(tooLong)).hasMessageContaining("exceeds the steps");
        }
    }

    @Test
    void aQuantizedLstmStaysNearThatOfItsDequantizedWeights() {
        byte[] codes = new byte[4 * 16];
        new SplittableRandom(1).nextBytes(codes);
        String x = g.input("x", FLOAT, 3, 2, 4);
        String w = g.constant(INT8, codes, 1, 4, 16);
        String scale = g.floats(new float[] {0.005f}, 1);
        String zero = g.constant(INT8, new byte[] {9}, 1);
        String floats =
                g.op("Transpose", Map.of("perm", new long[] {0, 2, 1}), g.op("DequantizeLinear", w, scale, zero));
        String quantized =
                g.op("com.microsoft.DynamicQuantizeLSTM", x, w, w, "", "", "", "", "", scale, zero, scale, zero);
        g.output("quantized", quantized, FLOAT, 3, 1, 2, 4)
                .output("exact", g.op("LSTM", x, floats, floats), FLOAT, 3, 1, 2, 4);
        try (OnnxModel model = load()) {
            Map<String, Tensor> y = model.run(Map.of("x", random(3, 2, 4)));
            assertThat(y.get("quantized").toFloatArray())
                    .containsExactly(y.get("exact").toFloatArray(), within(3e-3f));
            assertThat(model.dependsOnBatch()).isTrue();
        }
    }

    /** The one length has factors, and the other is a prime. */
    @ParameterizedTest
    @ValueSource(ints = {60, 257})
    void aTransformFollowsItsDefinition(int length) {
        g.output("y", g.op("DFT", g.input("x", FLOAT, 1, length, 2)), FLOAT, 1, length, 2);
        Tensor signal = random(1, length, 2);
        float[] x = signal.toFloatArray();
        double[] expected = new double[x.length];
        for (int k = 0; k < length; k++) {
            for (int i = 0; i < length; i++) {
                double angle = -2 * Math.PI * i * k / length;
                expected[2 * k] += x[2 * i] * Math.cos(angle) - x[2 * i + 1] * Math.sin(angle);
                expected[2 * k + 1] += x[2 * i] * Math.sin(angle) + x[2 * i + 1] * Math.cos(angle);
            }
        }
        try (OnnxModel model = load()) {
            assertThat(model.run(Map.of("x", signal)).get("y").toDoubleArray()).containsExactly(expected, within(4e-6));
        }
    }

    @Test
    void anExportedPhaseOfANegativeMeanIsPiAsInPyTorch() {
        String spectrum = g.op("DFT", g.input("x", FLOAT, 1, 2, 1));
        String real = part(spectrum, 2, 0);
        String imaginary = part(spectrum, 2, 1);
        String angle = g.op("Atan", g.op("Div", imaginary, real));
        String pi = g.scalar((float) Math.PI);
        String turned =
                g.op("Where", g.op("Greater", imaginary, g.scalar(0)), g.op("Add", angle, pi), g.op("Sub", angle, pi));
        g.output("y", g.op("Where", g.op("Less", real, g.scalar(0)), turned, angle), FLOAT, 1, 2, 1);
        try (OnnxModel model = load()) {
            assertThat(model.run(Map.of("x", Tensor.copyOf(new float[] {-1, -2}, 1, 2, 1)))
                            .get("y")
                            .toFloatArray())
                    .containsExactly((float) Math.PI, 0);
        }
    }

    @Test
    void onePlanServesEveryLengthOfASound() {
        String x = g.input("x", FLOAT, 1, 2, "frames");
        x = g.op("Conv", Map.of("auto_pad", "SAME_UPPER", "dilations", new long[] {2}), x, weights(g, 2, 2, 3));
        x = g.op("InstanceNormalization", x, weights(g, 2), weights(g, 2));
        x = g.op("Resize", Map.of("mode", "linear"), x, "", g.floats(new float[] {1, 1, 6}, 3));
        x = g.op("Resize", x, "", g.floats(new float[] {1, 1, 1f / 3}, 3));
        x = g.op("ConvTranspose", Map.of("strides", new long[] {2}), x, weights(g, 2, 1, 4));
        x = g.op(
                "STFT",
                part(g.op("Transpose", Map.of("perm", new long[] {0, 2, 1}), x), 2, 0),
                g.longs(4),
                "",
                g.longs(8));
        g.output("y", x, FLOAT, 1, "count", 5, 2);
        try (OnnxModel model = load()) {
            for (int frames : List.of(20, 21, 23)) {
                assertThat(model.run(Map.of("x", random(1, 2, frames))).get("y").shape())
                        .containsExactly(1, frames - 1, 5, 2);
            }
            assertThat(plans).hasValue(1);
        }
    }
}
