package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.Reason;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuantizationTest {
    private static final List<String> TEXTS = List.of("Hello", "cat", "the cat", "the cat the cat hello", "cat the");
    private static final int WIDTH = 40;

    @TempDir
    Path folder;

    @TempDir
    Path saved;

    private static Embedder.Builder plain() {
        return Embedder.builder().pooling(Pooling.MEAN).normalize(true);
    }

    private static Embedder.Builder int8() {
        return plain().quantize(Quantization.INT8);
    }

    private static float[][] vectors(Embedder.Builder builder, Path model) {
        try (Embedder embedder = builder.load(model)) {
            return embedder.embed(TEXTS).stream().map(Embedding::vector).toArray(float[][]::new);
        }
    }

    private static void assertNearButRounded(float[][] rounded, float[][] exact) {
        for (int text = 0; text < exact.length; text++) {
            double cosine = 0;
            for (int i = 0; i < exact[text].length; i++) {
                cosine += rounded[text][i] * exact[text][i];
            }
            assertThat(cosine).isGreaterThan(0.998);
            assertThat(rounded[text]).isNotEqualTo(exact[text]);
        }
    }

    /** Writes an export whose tokens' vectors pass through one matrix: of floats, or as ONNX Runtime quantizes it. */
    private Path export(boolean quantized) {
        TinyModel.put(folder, "tokenizer.json", TinyWordPiece.json());
        long words = TinyWordPiece.TOKENS.size();
        byte[] codes = new byte[WIDTH * WIDTH];
        new Random(1).nextBytes(codes);
        float[] weights = new float[codes.length];
        for (int i = 0; i < codes.length; i++) {
            weights[i] = codes[i] / 64f;
        }
        OnnxWriter graph = new OnnxWriter(11);
        String x = graph.op(
                "Gather",
                graph.floats(SeededModel.values("words", List.of(words, (long) WIDTH)), words, WIDTH),
                graph.input("input_ids", OnnxWriter.INT64, "batch", "length"));
        String y;
        if (quantized) {
            graph.node("DynamicQuantizeLinear", List.of(x), List.of("codes", "scale", "zero"), Map.of());
            String product = graph.op(
                    "MatMulInteger",
                    "codes",
                    graph.constant(OnnxWriter.INT8, codes, WIDTH, WIDTH),
                    "zero",
                    graph.constant(OnnxWriter.INT8, new byte[1]));
            y = graph.op(
                    "Mul",
                    graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), product),
                    graph.op("Mul", "scale", graph.scalar(1 / 64f)));
        } else {
            y = graph.op("MatMul", x, graph.floats(weights, WIDTH, WIDTH));
        }
        return graph.output("last_hidden_state", y, OnnxWriter.FLOAT, "batch", "length", WIDTH)
                .write(folder.resolve("model.onnx"));
    }

    private Path model(String kind) {
        return kind.equals("export") ? export(false) : SeededEncoder.write(kind, folder);
    }

    @ParameterizedTest
    @ValueSource(strings = {"modernbert", "qwen3"})
    void gatedLayersAreRoundedToo(String family) {
        Path model = model(family);
        assertNearButRounded(vectors(int8(), model), vectors(plain(), model));
    }

    @ParameterizedTest
    @ValueSource(strings = {"bert", "export"})
    void vectorsStayNearAndSavedModelsKeepTheOption(String kind) {
        Path model = model(kind);
        float[][] exact = vectors(plain(), model);
        float[][] rounded = vectors(int8(), model);
        assertNearButRounded(rounded, exact);

        try (Embedder embedder = int8().load(model)) {
            embedder.save(saved.resolve("folder"));
        }
        assertThat(vectors(Embedder.builder(), saved.resolve("folder"))).isDeepEqualTo(rounded);
        assertThat(vectors(Embedder.builder().quantize(Quantization.NONE), saved.resolve("folder")))
                .isDeepEqualTo(exact);

        int8().compile(model, saved.resolve("file"));
        assertThat(vectors(Embedder.builder(), saved.resolve("file"))).isDeepEqualTo(rounded);
        assertRefused(
                () -> plain().quantize(Quantization.NONE).load(saved.resolve("file")),
                Reason.UNSUPPORTED,
                "was compiled with int8");
    }

    @Test
    void aFileThatWasCompiledInFloatsIsNotQuantizedSilently() {
        plain().compile(export(false), saved.resolve("file"));
        assertRefused(() -> int8().load(saved.resolve("file")), Reason.UNSUPPORTED, "was compiled without int8");
    }

    @Test
    void aDynamicallyQuantizedExportTakesEachTokensOwnScales() {
        float[][] rounded = vectors(int8().batch(1), export(false));
        Path quantized = export(true);
        assertThat(vectors(int8(), quantized)).isDeepEqualTo(rounded);

        float[][] asDefined = vectors(plain(), quantized);
        assertNearButRounded(rounded, asDefined);
        plain().compile(quantized, saved.resolve("file"));
        assertThat(vectors(Embedder.builder(), saved.resolve("file"))).isDeepEqualTo(asDefined);
    }
}
