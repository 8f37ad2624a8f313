package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.BOOL;
import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT32;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.Target;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RandomOperatorsTest {
    private static final int MANY = 20_000;
    private static final Map<String, ?> FEW = Map.of("shape", new long[] {2});

    private final OnnxWriter g = new OnnxWriter(20);

    private static double mean(Tensor x, DoubleUnaryOperator function) {
        return Arrays.stream(x.toDoubleArray()).map(function).average().orElseThrow();
    }

    @Test
    void eachOpHasItsDistribution() {
        String uniform = g.op("RandomUniform", Map.of("shape", new long[] {MANY}, "low", -1f, "high", 3f));
        String quarters = g.op("Expand", g.scalar(0.25f), g.longs(MANY));
        String logits =
                g.floats(new float[] {0, Float.NEGATIVE_INFINITY, (float) Math.log(3), Float.NEGATIVE_INFINITY}, 1, 4);
        g.output("uniform", uniform, FLOAT, MANY)
                .output("normal", g.op("RandomNormalLike", Map.of("mean", 1f, "scale", 2f), uniform), FLOAT, MANY)
                .output("coins", g.op("Bernoulli", quarters), FLOAT, MANY)
                .output("classes", g.op("Multinomial", Map.of("sample_size", MANY), logits), INT32, 1, MANY);
        try (OnnxModel model = OnnxModel.builder().load(new ByteArrayInputStream(g.toBytes()))) {
            Map<String, Tensor> y = model.run(Map.of());
            assertThat(mean(y.get("uniform"), x -> x >= -1 && x < 3 ? 1 : 0)).isOne();
            assertThat(mean(y.get("uniform"), x -> x < 0 ? 1 : 0)).isCloseTo(0.25, within(0.015));
            assertThat(mean(y.get("normal"), x -> x)).isCloseTo(1, within(0.06));
            assertThat(mean(y.get("normal"), x -> Math.abs(x - 1) < 2 ? 1 : 0)).isCloseTo(0.6827, within(0.015));
            assertThat(mean(y.get("coins"), x -> x)).isCloseTo(0.25, within(0.015));
            assertThat(y.get("classes").toIntArray()).containsOnly(0, 2);
            assertThat(Arrays.stream(y.get("classes").toIntArray()).sum() / (2.0 * MANY))
                    .isCloseTo(0.75, within(0.015));
        }
    }

    @Test
    void theSeedAloneDecidesTheNumbersOnAnyTargetAndOnceSaved(@TempDir Path folder) {
        g.output("a", g.op("RandomNormal", FEW), FLOAT, 2).output("b", g.op("RandomNormal", FEW), FLOAT, 2);
        Path file = g.write(folder.resolve("model.onnx"));
        OnnxModel.builder().compile(file, folder.resolve("saved"));
        try (Context slow = Context.builder().target(Target.named("reference")).build();
                OnnxModel model = OnnxModel.load(file);
                OnnxModel saved = OnnxModel.builder().context(slow).load(folder.resolve("saved"))) {
            assertThat(saved.inputs()).isEmpty();
            Map<String, Tensor> y = model.withSeed(7).run(Map.of());
            assertThat(y.get("a").digest())
                    .isEqualTo(saved.withSeed(7).run(Map.of()).get("a").digest())
                    .isNotEqualTo(y.get("b").digest())
                    .isNotEqualTo(model.withSeed(7 + (1L << 32))
                            .run(Map.of())
                            .get("a")
                            .digest());
        }
    }

    @Test
    void eachTripOfLoopsInsideOneAnotherDrawsAnew() {
        OnnxWriter inner = g.subgraph();
        inner.input("trip", INT64);
        inner.output("again", inner.input("on", BOOL), BOOL).output("drawn", inner.op("RandomUniform", FEW), FLOAT, 2);
        OnnxWriter outer = g.subgraph();
        outer.input("row", FLOAT);
        outer.output("rows", outer.op("Loop", Map.of("body", inner), outer.longs(3), ""), FLOAT, 3, 2);
        g.node("Scan", List.of(g.floats(new float[4], 4)), List.of("all"), Map.of("body", outer, "num_scan_inputs", 1));
        g.output("y", "all", FLOAT, 4, 3, 2);
        try (OnnxModel model = OnnxModel.builder().load(new ByteArrayInputStream(g.toBytes()))) {
            assertThat(model.run(Map.of()).get("y").toFloatArray()).hasSize(24).doesNotHaveDuplicates();
        }
    }
}
