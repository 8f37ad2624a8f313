package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Long texts and tags, with ONNX exports whose logits can be told from the text: the nth letter gives 4 to the nth label. */
class ClassifierWindowsTest {
    private static final int FIRST_LETTER = 4;
    private static final int LETTERS = 26;
    private static final int TOKENS = FIRST_LETTER + 2 * LETTERS;
    private static final Map<String, Object> OVER_TOKENS = Map.of("axes", new long[] {1}, "keepdims", 0);

    @AutoClose
    static final Context CONTEXT = Context.create();

    @TempDir
    Path folder;

    /** A window has 32 tokens of a text. */
    private static Classifier.Builder builder() {
        return Classifier.builder().context(CONTEXT).maxTokens(34);
    }

    private static float[] logitsOfLetters(int labels) {
        float[] table = new float[TOKENS * labels];
        for (int letter = 0; letter < labels; letter++) {
            table[(FIRST_LETTER + letter) * labels + letter] = 4;
            table[(FIRST_LETTER + LETTERS + letter) * labels + letter] = 4;
        }
        return table;
    }

    private static String lookUp(OnnxWriter graph, float[] table, String ids) {
        return graph.op("Gather", graph.floats(table, TOKENS, table.length / TOKENS), ids);
    }

    private Path write(OnnxWriter graph, Map<String, Object> settings, String... labels) {
        Map<String, Object> config = new HashMap<>(settings);
        config.put(
                "id2label",
                IntStream.range(0, labels.length).boxed().collect(Collectors.toMap(String::valueOf, i -> labels[i])));
        SeededEncoder.writeClassifier("single", folder);
        TinyModel.put(folder, "config.json", JsonText.line(config));
        return graph.write(folder.resolve("model.onnx"));
    }

    /** A label's logit is 4 in a window that has its letter, and otherwise 0. */
    private Path ofTexts(Map<String, Object> settings, String... labels) {
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.input("input_ids", OnnxWriter.INT64, "batch", "length");
        String logits = graph.op("ReduceMax", OVER_TOKENS, lookUp(graph, logitsOfLetters(labels.length), ids));
        return write(graph.output("logits", logits, OnnxWriter.FLOAT, "batch", labels.length), settings, labels);
    }

    /** In a window that has a z, the tags of b and c give way to those of d and e. */
    private Path ofTokens(String... labels) {
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.input("input_ids", OnnxWriter.INT64, "batch", "length");
        float[] table = logitsOfLetters(labels.length);
        float[] context = new float[table.length];
        for (int letter = 1; letter <= 2; letter++) {
            table[(FIRST_LETTER + letter) * labels.length + letter + 2] = 3;
            context[(FIRST_LETTER + 'z' - 'a') * labels.length + letter + 2] = 2;
        }
        table[(FIRST_LETTER + 'z' - 'a') * labels.length] = 4;
        String seen = graph.op("ReduceMax", Map.of("axes", new long[] {1}), lookUp(graph, context, ids));
        String logits = graph.op("Add", lookUp(graph, table, ids), seen);
        return write(
                graph.output("logits", logits, OnnxWriter.FLOAT, "batch", "length", labels.length),
                Map.of("architectures", List.of("BertForTokenClassification")),
                labels);
    }

    @Test
    void onlyATextPastTheModelsLimitIsTaggedInSmallerWindowsUnlessTheirSizeIsGiven() {
        Path model = ofTokens("O", "B-PER", "I-PER", "B-LOC", "I-LOC");
        TinyModel.put(folder, "tokenizer_config.json", "{\"model_max_length\": 256}");
        Classifier.Builder plain = Classifier.builder().context(CONTEXT);
        Path saved = folder.resolve("saved");
        builder().maxTokens(256).compile(model, saved);
        String fits = "z " + "a ".repeat(130) + "b";
        String longer = fits + " a".repeat(180);
        try (Classifier usual = plain.load(model);
                Classifier given = plain.load(saved)) {
            assertThat(usual.entities(fits)).extracting(Entity::label).containsExactly("LOC");
            assertThat(usual.entities(longer)).extracting(Entity::label).containsExactly("PER");
            assertThat(given.entities(longer)).extracting(Entity::label).containsExactly("LOC");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "single_label_classification, 0.7410069, 0.5",
        "multi_label_classification, 0.9820138, 0.5",
        "regression, 2, 0"
    })
    void theEndOfALongTextCountsUnlessItIsCutOnRequest(String problem, float whole, float cut) {
        Path model = ofTexts(Map.of("problem_type", problem), "first", "second");
        String text = "x ".repeat(40) + "b";
        try (Classifier all = builder().load(model);
                Classifier start = builder().truncate(true).load(model)) {
            assertThat(all.classify(text).probability("second")).isCloseTo(whole, within(1e-6f));
            assertThat(all.classify(text).truncated()).isFalse();
            assertThat(all.classifyPair("y", text).probability("second")).isCloseTo(whole, within(1e-6f));
            assertThat(start.classify(text).probability("second")).isEqualTo(cut);
            assertThat(start.classify(text).truncated()).isTrue();
        }
    }

    @Test
    void everyTokenIsInSomeWindowAndEachWindowHasAllOfTheShorterText() {
        try (Classifier classifier = builder().load(ofTexts(Map.of("problem_type", "regression"), "first", "second"))) {
            List<TextPair> pairs = IntStream.range(0, 90)
                    .mapToObj(at -> new TextPair("x ".repeat(at) + "b " + "x ".repeat(89 - at), "y a"))
                    .toList();
            assertThat(classifier.classifyPairs(pairs)).hasSize(90).allSatisfy(result -> {
                assertThat(result.probability("first")).isEqualTo(4);
                assertThat(result.probability("second")).isPositive();
            });
            assertRefused(
                    () -> classifier.classifyPair("x ".repeat(40), "y ".repeat(30)),
                    Reason.TOO_LONG,
                    "take 33 tokens",
                    "truncation");
        }
    }

    @Test
    void aCandidateGetsItsBestWindowWhereverTheModelKeepsItsLabels() {
        // As an export, an encoder-decoder is a classifier like any other.
        Path model = ofTexts(
                Map.of("model_type", "bart", "is_encoder_decoder", true), "Neutral", "Entailment", "Contradiction");
        try (Classifier classifier = builder().load(model)) {
            ZeroShot candidates = ZeroShot.of("y", "c").withTemplate("{}").withMultiLabel(true);
            assertThat(classifier.classify("x ".repeat(99) + "b", candidates).probabilities())
                    .containsExactly(new float[] {0.9820138f, 0.5f}, within(1e-6f));
            assertThat(classifier
                            .classify("x ".repeat(99), ZeroShot.of("y", "b").withTemplate("{}"))
                            .probabilities())
                    .containsExactly(new float[] {0.0179862f, 0.9820138f}, within(1e-6f));
        }
    }

    @Test
    void anEntityIsFoundOnceAndWholeAtEveryPlaceEvenIfItsWindowsDisagree() {
        try (Classifier tagger = builder().load(ofTokens("O", "B-PER", "I-PER", "B-LOC", "I-LOC"))) {
            List<String> texts = IntStream.range(0, 70)
                    .mapToObj(at -> "z " + "a ".repeat(at) + "b c c " + "a ".repeat(69 - at))
                    .toList();
            List<List<Entity>> found = tagger.entities(texts);
            assertThat(found)
                    .zipSatisfy(
                            texts,
                            (entities, text) -> assertThat(entities)
                                    .extracting(entity -> entity.start() + ": " + entity.text())
                                    .containsExactly(text.indexOf('b') + ": b c c"));
            assertThat(found.stream()
                            .map(entities -> entities.getFirst().label())
                            .distinct())
                    .containsExactly("LOC", "PER");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "O B-X I-X E-X S-X, b c d e e a d c, X:b c d|X:e|X:e|X:d|X:c",
        "O B_X I_X L_X U_X, b d c ee, X:b d|X:c|X:ee",
        "O B-X I-X B-Y I-Y, c c bb c e a e, X:c c|X:b|X:b c|Y:e|Y:e",
        "O NAME E-MAIL date-of-birth CITY, b b c c d, NAME:b b|E-MAIL:c c|date-of-birth:d"
    })
    void tagsAreMergedByTheirScheme(String labels, String text, String expected) {
        try (Classifier tagger = builder().load(ofTokens(labels.split(" ", -1)))) {
            assertThat(tagger.entities(text))
                    .extracting(entity -> entity.label() + ":" + entity.text())
                    .containsExactly(expected.split("\\|", -1));
        }
    }
}
