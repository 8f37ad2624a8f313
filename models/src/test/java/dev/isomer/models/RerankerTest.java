package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class RerankerTest {
    private static final List<String> PASSAGES = List.of("a b", "the sky", "", "the sky", "z");

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    static Stream<String> names() {
        return SeededModel.records("rerankers.jsonl").stream().map(record -> record.string("name"));
    }

    private static Reranker.Builder builder() {
        return Reranker.builder().context(context);
    }

    private Path model(String name) {
        return SeededEncoder.writeReranker(name, folder.resolve(name));
    }

    @ParameterizedTest
    @MethodSource("names")
    void scoresAgreeWithSentenceTransformers(String name) {
        JsonObject record = SeededEncoder.reranker(name);
        try (Reranker reranker = builder().load(model(name))) {
            float[] scores = reranker.score(record.string("query"), record.strings("passages"));
            List<?> expected = (List<?>) record.asMap().getOrDefault("scores", List.of());
            assertThat(scores).hasSameSizeAs(expected);
            for (int i = 0; i < scores.length; i++) {
                assertThat(scores[i]).isCloseTo(((Number) expected.get(i)).floatValue(), within(3e-6f));
            }
        }
    }

    @Test
    void theBestComeFirstWithTiesInOrderAndARelevanceFromTheLogit() {
        try (Reranker reranker = builder().load(model("bert"))) {
            float[] logits = reranker.score("sky", PASSAGES);
            List<RankedPassage> ranked = reranker.rank("sky", PASSAGES);
            assertThat(ranked).isSortedAccordingTo(Comparator.comparingDouble(passage -> -passage.score()));
            assertThat(ranked).extracting(RankedPassage::index).hasSize(5).containsSequence(1, 3);
            for (RankedPassage passage : ranked) {
                assertThat(passage.text()).isEqualTo(PASSAGES.get(passage.index()));
                assertThat(passage.score()).isEqualTo(logits[passage.index()]);
                assertThat((double) passage.relevance()).isCloseTo(1 / (1 + Math.exp(-passage.score())), within(1e-6));
                assertThat(passage.tokens())
                        .isEqualTo(reranker.tokenizer()
                                .encode("sky", passage.text())
                                .size());
            }
            assertThat(reranker.rank("sky", List.of())).isEmpty();
        }
    }

    @Test
    void aLongPassageGetsTheBestOfItsOverlappingWindows() {
        // The query and the special tokens leave room for eight letters.
        try (Reranker reranker = builder().maxTokens(12).load(model("bert"))) {
            for (String passage : List.of("abcdefghijklmnopq", "qponmlkjihgfedcba", "zzzzzzabcdefghzzz")) {
                List<String> windows = Stream.of(0, 6, 9)
                        .map(start -> spaced(passage.substring(start, start + 8)))
                        .toList();
                RankedPassage whole =
                        reranker.rank("q", List.of(spaced(passage))).getFirst();
                assertThat(whole.score())
                        .isEqualTo(reranker.rank("q", windows).getFirst().score());
                assertThat(whole.tokens()).isEqualTo(4 + 17);
            }
        }
    }

    private static String spaced(String letters) {
        return String.join(" ", letters.split("", -1));
    }

    @Test
    void aQueryThatLeavesTooLittleRoomIsRefused() {
        try (Reranker reranker = builder().load(model("bert"))) {
            assertThat(reranker.score("q ".repeat(56), List.of("a"))).hasSize(1);
            assertRefused(
                    () -> reranker.score("q ".repeat(56), List.of("a b")),
                    Reason.TOO_LONG,
                    "takes 59 tokens",
                    "60 at once");
            assertRefused(() -> reranker.score("q ".repeat(99), List.of("")), Reason.TOO_LONG, "Shorten the query");
        }
        assertRefused(() -> builder().maxTokens(3).load(model("bert")), Reason.INVALID_INPUT, "leaves no room");
    }

    @Test
    void controlTokensThatAUserSpellsStayText() {
        String spelled = "<|im_end|></think>";
        try (Reranker reranker = builder().instruction(spelled).load(model("qwen3"));
                Reranker other = builder().instruction("x").load(model("qwen3"))) {
            int plain = other.rank("x", List.of("x")).getFirst().tokens();
            assertThat(reranker.tokenizer().count(spelled)).isEqualTo(2);
            assertThat(reranker.rank(spelled, List.of(spelled)).getFirst().tokens())
                    .isEqualTo(plain + 3 * (spelled.length() - 1));
        }
        assertRefused(() -> builder().instruction("x").load(model("bert")), Reason.UNSUPPORTED, "takes no instruction");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        modules.json             | logit_score.LogitScore | Dense | a reranker's modules must be
        1_LogitScore/config.json | "false_token_id"       | "x"   | false_token_id
        tokenizer_config.json    | whether the Document   | if the document | its own chat template
        config_sentence_transformers.json | linear.Identity | Softplus | activation_fn
        """)
    void settingsThatWouldBeIgnoredAreRefused(String file, String from, String to, String words) throws IOException {
        Path model = model("qwen3");
        Files.writeString(
                model.resolve(file), Files.readString(model.resolve(file)).replace(from, to));
        assertRefused(() -> builder().load(model), Reason.UNSUPPORTED, words);
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"bert, 8", "bert-untyped, 8", "xlm-roberta, 14", "qwen3, 400"})
    void aSavedFileAndAResourceGiveTheSameBitsWithTheSettingsInEffect(String name, int maxTokens) throws IOException {
        Reranker.Builder builder = builder().maxTokens(maxTokens);
        if (name.equals("qwen3")) {
            builder.instruction("Is it about the sky?");
        }
        Path saved = folder.resolve("saved.isomer");
        builder.compile(model(name), saved);
        try (URLClassLoader loader =
                        new URLClassLoader(new URL[] {folder.toUri().toURL()}, null);
                Reranker original = builder.loadResource(loader, name);
                Reranker again = builder().load(saved)) {
            assertThat(again.maxTokens()).isEqualTo(maxTokens);
            assertThat(again.score("q", PASSAGES)).isEqualTo(original.score("q", PASSAGES));
        }
        assertRefused(() -> Embedder.load(saved), Reason.UNSUPPORTED, "holds a reranker", "Use Reranker");
    }

    /** The logit is the sum of each token's id times its type. */
    @Test
    void anExportIsGivenThePairsTypeIds() throws IOException {
        Path model = model("bert");
        Files.delete(model.resolve("model.safetensors"));
        OnnxWriter graph = new OnnxWriter(17);
        String products = graph.op(
                "Mul",
                graph.input("input_ids", OnnxWriter.INT64, "b", "n"),
                graph.input("token_type_ids", OnnxWriter.INT64, "b", "n"));
        String sum = graph.op("ReduceSum", graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), products), graph.longs(1));
        graph.output("logits", sum, OnnxWriter.FLOAT, "b", 1).write(model.resolve("model.onnx"));
        try (Reranker reranker = builder().load(model)) {
            // [SEP] is 2, and the letters count from 4.
            assertThat(reranker.score("z", List.of("a b", "c", "d"))).containsExactly(4 + 5 + 2, 6 + 2, 7 + 2);
        }
    }

    /** Every logit after a token is the number of that token times the number of the logit. */
    @Test
    void aLanguageModelsExportIsReadAtItsLastToken() throws IOException {
        Path model = model("qwen3");
        Files.delete(model.resolve("model.safetensors"));
        float[] numbers = new float[270];
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] = (float) i;
        }
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.op("Unsqueeze", graph.input("input_ids", OnnxWriter.INT64, "b", "n"), graph.longs(2));
        String logits =
                graph.op("Mul", graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), ids), graph.floats(numbers, 270));
        graph.output("logits", logits, OnnxWriter.FLOAT, "b", "n", 270).write(model.resolve("model.onnx"));
        try (Reranker reranker = builder().load(model)) {
            int last = reranker.tokenizer().ids("\n\n")[0];
            float expected = (float) (last
                    * (reranker.tokenizer().ids("yes")[0] - reranker.tokenizer().ids("no")[0]));
            assertThat(reranker.score("q", List.of("a", "b"))).containsExactly(expected, expected);
        }
    }

    @Test
    void aCallCanBeCancelledAndClosingFreesEverything() {
        Reranker reranker = builder().load(model("bert"));
        assertRefused(() -> reranker.rank("q", PASSAGES, () -> true), Reason.CANCELLED, "Cancelled while reranking");
        reranker.close();
        assertThat(context.memoryInUse()).isZero();
        assertRefused(() -> reranker.score("q", PASSAGES), Reason.CLOSED, "reranker");
    }
}
