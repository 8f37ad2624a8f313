package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.Reason;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OnnxEmbedderTest {
    private static final int WIDTH = 6;
    private static final float[] WORDS =
            SeededModel.values("words", List.of((long) TinyWordPiece.TOKENS.size(), (long) WIDTH));
    private static final float[] PLACES = SeededModel.values("places", List.of(512L, (long) WIDTH));

    @TempDir
    Path folder;

    @BeforeEach
    void writeTokenizer() throws IOException {
        TinyModel.put(folder, "tokenizer.json", TinyWordPiece.json());
        Files.createDirectory(folder.resolve("onnx"));
    }

    /** A token's vector is its word's plus its position's, times its mask. The last dimension is declared only by name. */
    private static OnnxWriter encoder(Object batch, Object length, boolean quantized) {
        OnnxWriter graph = new OnnxWriter(17);
        Function<String, String> input = name -> graph.input(name, OnnxWriter.INT64, batch, length);
        String words = graph.op("Gather", graph.floats(WORDS, WORDS.length / WIDTH, WIDTH), input.apply("input_ids"));
        String places = graph.op("Gather", graph.floats(PLACES, 512, WIDTH), input.apply("position_ids"));
        String mask = graph.op(
                "Cast",
                Map.of("to", OnnxWriter.FLOAT),
                graph.op("Unsqueeze", input.apply("attention_mask"), graph.longs(2)));
        String x = graph.op("Mul", graph.op("Add", words, places), mask);
        if (quantized) {
            graph.node("DynamicQuantizeLinear", List.of(x), List.of("codes", "scale", "zero"), Map.of());
            x = graph.op("Mul", graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), "codes"), "scale");
        }
        return graph.output("words", words, OnnxWriter.FLOAT, batch, length, WIDTH)
                .output("last_hidden_state", x, OnnxWriter.FLOAT, batch, length, "width");
    }

    private static Embedder.Builder mean() {
        return Embedder.builder().pooling(Pooling.MEAN);
    }

    /** A token's vector is its word's, and a text's is the largest of each component, negated, which no pooling gives. */
    private Path pooledExport(int type, boolean normalized, boolean withTokens) {
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.input("input_ids", OnnxWriter.INT64, "batch", "length");
        String words = graph.op("Gather", graph.floats(WORDS, WORDS.length / WIDTH, WIDTH), ids);
        String text = graph.op("Neg", graph.op("ReduceMax", Map.of("axes", new long[] {1}, "keepdims", 0), words));
        if (withTokens) {
            graph.output(
                    "token_embeddings", graph.op("Cast", Map.of("to", type), words), type, "batch", "length", WIDTH);
        }
        String vector = graph.op("Cast", Map.of("to", type), normalized ? graph.op("LpNormalization", text) : text);
        return graph.output("sentence_embedding", vector, type, "batch", "width")
                .write(folder.resolve("model.onnx"));
    }

    private static float[] largestOfHello(int sign) {
        float[] largest = new float[WIDTH];
        for (int c = 0; c < WIDTH; c++) {
            float special = Math.max(WORDS[TinyWordPiece.CLS * WIDTH + c], WORDS[TinyWordPiece.SEP * WIDTH + c]);
            largest[c] = sign * Math.max(special, WORDS[TinyWordPiece.TOKENS.indexOf("hello") * WIDTH + c]);
        }
        return largest;
    }

    private static float[] hello(Embedder.Builder builder, Path model) {
        try (Embedder embedder = builder.load(model)) {
            return embedder.embed(List.of("cat", "Hello", "the cat")).get(1).vector();
        }
    }

    @Test
    void anExportsOwnVectorIsTakenUnlessAPoolingIsGivenOrListed(@TempDir Path saved) {
        Path file = pooledExport(OnnxWriter.FLOAT, false, true);
        assertThat(hello(Embedder.builder(), file)).isEqualTo(largestOfHello(-1));
        try (Embedder other =
                Embedder.builder().pooling(Pooling.MAX).normalize(false).load(file)) {
            assertThat(other.embed("Hello").vector()).isEqualTo(largestOfHello(1));
            other.save(saved);
        }
        assertThat(hello(Embedder.builder(), saved)).isEqualTo(largestOfHello(1));

        pooledExport(OnnxWriter.FLOAT, false, false);
        assertThat(hello(Embedder.builder(), file)).isEqualTo(largestOfHello(-1));
        EmbedderTest.assertRefused(() -> mean().load(file), Reason.UNSUPPORTED, "gives only its sentence_embedding");
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false"})
    void anExportsOwnVectorsAreAveragedAndSavedAndNormalizedIfItOrTheUserSaysSo(
            boolean inGraph, boolean asked, @TempDir Path saved) {
        Path file = pooledExport(OnnxWriter.FLOAT, inGraph, true);
        Embedder.Builder builder = Embedder.builder().maxTokens(4).truncate(false);
        try (Embedder embedder = (asked ? builder.normalize(true) : builder).load(file)) {
            float[] whole = embedder.embed("a b c d e").vector();
            assertThat(whole)
                    .containsExactly(
                            LongTextTest.average(embedder, List.of("a b", "c d", "e"), inGraph || asked),
                            within(1e-6f));
            embedder.save(saved);
            try (Embedder again = Embedder.load(saved)) {
                assertThat(again.embed("a b c d e").vector()).isEqualTo(whole);
            }
        }
    }

    @Test
    void aCompiledExportKeepsItsPoolingAndIsAGraphToo(@TempDir Path elsewhere) {
        Path file = encoder("batch", "length", false).write(folder.resolve("onnx/model.onnx"));
        Path saved = elsewhere.resolve("saved");
        mean().normalize(false).compile(file, saved);
        assertThat(hello(Embedder.builder(), saved)).isEqualTo(hello(mean().normalize(false), file));
        try (OnnxModel graph = OnnxModel.load(saved)) {
            assertThat(graph.outputs()).extracting(OnnxModel.Port::name).containsExactly("words", "last_hidden_state");
        }
    }

    @Test
    void normalizationInAGraphCannotBeTurnedOff() {
        Path file = pooledExport(OnnxWriter.FLOAT, true, true);
        EmbedderTest.assertRefused(
                () -> Embedder.builder().normalize(false).load(file), Reason.UNSUPPORTED, "cannot be turned off");
    }

    @Test
    void anOutputInFloat16IsWidened() {
        Path file = pooledExport(DataType.FLOAT16.code(), false, true);
        for (int sign : new int[] {-1, 1}) {
            float[] expected = largestOfHello(sign);
            for (int c = 0; c < WIDTH; c++) {
                expected[c] = Float.float16ToFloat(Float.floatToFloat16(expected[c]));
            }
            Embedder.Builder builder = Embedder.builder();
            assertThat(hello(sign < 0 ? builder : builder.pooling(Pooling.MAX).normalize(false), file))
                    .isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "logits, 1, is a reranker",
        "logits, 6, is a classifier",
        "logits, length 6, is a classifier of tokens",
        "start_logits, length, is a question-answering model"
    })
    void anExportThatGivesScoresIsNamedForWhatItIs(String output, String extents, String kind) {
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.input("input_ids", OnnxWriter.INT64, "batch", "length");
        Object[] shape = Stream.of(("batch " + extents).split(" ")).toArray();
        Path file = graph.output(output, graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), ids), OnnxWriter.FLOAT, shape)
                .write(folder.resolve("model.onnx"));
        EmbedderTest.assertRefused(() -> mean().load(file), Reason.UNSUPPORTED, kind, "not an embedding model");
    }

    @Test
    void aSavedExportHasOnlyTheChosenFileAndTheSameBits(@TempDir Path saved) {
        encoder("batch", "length", false).write(folder.resolve("onnx/model.onnx"));
        encoder("batch", "length", true).write(folder.resolve("onnx/small.onnx"));
        try (Embedder first = mean().load(folder.resolve("onnx/small.onnx"))) {
            first.save(saved);
            try (Embedder second = Embedder.load(saved)) {
                assertThat(second.embed("the sky").vector())
                        .isEqualTo(first.embed("the sky").vector());
            }
        }
        assertThat(saved.toFile().list())
                .filteredOn(name -> name.contains("onnx"))
                .containsExactly("model.onnx");
    }

    @Test
    void workersThatTakeWholeStepsGiveTheSameBits() {
        encoder("batch", "length", false).write(folder.resolve("onnx/model.onnx"));
        EmbedderTest.assertWholeStepsGiveTheSameBits(mean(), folder);
    }

    @Test
    void anExportInItsUsualFolderIsPooledOnlyAsItIsToldAndNormalizedByDefault() {
        encoder("batch", "length", false).write(folder.resolve("onnx/model.onnx"));
        int[] ids = {TinyWordPiece.CLS, TinyWordPiece.TOKENS.indexOf("hello"), TinyWordPiece.SEP};
        float[] expected = new float[WIDTH];
        double squares = 0;
        for (int c = 0; c < WIDTH; c++) {
            for (int i = 0; i < ids.length; i++) {
                expected[c] += WORDS[ids[i] * WIDTH + c] + PLACES[i * WIDTH + c];
            }
            squares += expected[c] * expected[c];
        }
        EmbedderTest.assertRefused(
                () -> Embedder.load(folder), Reason.INVALID_INPUT, "Nothing says how", "Set pooling");
        try (Embedder embedder = mean().normalize(false).load(folder)) {
            assertThat(embedder.embed("Hello").vector()[0]).isCloseTo(expected[0] / ids.length, within(1e-6f));
        }
        for (int c = 0; c < WIDTH; c++) {
            expected[c] /= (float) Math.sqrt(squares);
        }
        try (Embedder embedder = mean().load(folder)) {
            assertThat(embedder.embed(List.of("cat", "Hello", "the cat")).get(1).vector())
                    .containsExactly(expected, within(1e-6f));
            assertThat(embedder.maxTokens()).isEqualTo(512);
        }
    }

    @ParameterizedTest
    @CsvSource({"true, false", "true, true", "false, false"})
    void aVectorHasTheSameBitsAloneAndInABatch(boolean batches, boolean quantized) {
        List<String> texts = List.of("a b", "", "c d", "hello", "e f", "world", "x y z");
        try (Embedder embedder = mean().load(
                        encoder(batches ? "batch" : 1, "length", quantized).write(folder.resolve("onnx/other.onnx")))) {
            assertThat(EmbedderTest.digests(embedder.embed(texts)))
                    .isEqualTo(EmbedderTest.digests(
                            texts.stream().map(embedder::embed).toList()))
                    .doesNotHaveDuplicates();
        }
    }

    @Test
    void aGraphThatIsNoEncoderOfAnyLengthIsRefusedAtLoad() {
        Path file = encoder("batch", 128, false).write(folder.resolve("model.onnx"));
        EmbedderTest.assertRefused(() -> Embedder.load(file), Reason.UNSUPPORTED, "model.onnx", "dynamic axes");
        OnnxWriter pictures = new OnnxWriter(17);
        pictures.output("y", pictures.input("pixels", OnnxWriter.FLOAT, 1, 3), OnnxWriter.FLOAT, 1, 3)
                .write(file);
        EmbedderTest.assertRefused(() -> Embedder.load(file), Reason.UNSUPPORTED, "input_ids", "pixels");
        OnnxWriter flat = new OnnxWriter(17);
        flat.output("y", flat.input("input_ids", OnnxWriter.INT64, "b", "n"), OnnxWriter.INT64, "b", "n")
                .write(file);
        EmbedderTest.assertRefused(() -> Embedder.load(file), Reason.UNSUPPORTED, "a vector for each token");
    }
}
