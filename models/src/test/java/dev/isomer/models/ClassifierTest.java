package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClassifierTest {
    private static final float TOLERANCE = 2e-6f;
    private static final ZeroShot CANDIDATES = ZeroShot.of("a", "bc").withTemplate("{}");

    @AutoClose
    static final Context CONTEXT = Context.create();

    @TempDir
    Path folder;

    private static Classifier.Builder builder() {
        return Classifier.builder().context(CONTEXT);
    }

    private Path model(String name) {
        return SeededEncoder.writeClassifier(name, folder.resolve(name));
    }

    private Path edited(String name, String from, String to) throws IOException {
        Path config = model(name).resolve("config.json");
        assertThat(Files.readString(config)).contains(from);
        Files.writeString(config, Files.readString(config).replace(from, to));
        return folder.resolve(name);
    }

    @ParameterizedTest
    @ValueSource(strings = {"single", "multi", "regression", "entailment"})
    void probabilitiesAreThoseOfTransformersPipelines(String name) {
        JsonObject record = SeededEncoder.classifier(name);
        try (Classifier classifier = builder().load(model(name))) {
            for (JsonObject call : record.objects("calls")) {
                List<Classification> results = classify(classifier, record.strings("texts"), call.object("options"));
                assertThat(results).zipSatisfy(call.list("expected"), (result, row) -> {
                    List<?> expected = (List<?>) row;
                    assertThat(result.labels())
                            .zipSatisfy(
                                    expected,
                                    (label, value) -> assertThat(result.probability(label))
                                            .isCloseTo(((Number) value).floatValue(), within(TOLERANCE)));
                    assertThat(result.labels()).allMatch(label -> result.probability(label) <= result.probability());
                    assertThat(result.probability(result.label())).isEqualTo(result.probability());
                });
            }
        }
    }

    private static List<Classification> classify(Classifier classifier, List<String> texts, JsonObject options) {
        if (options.has("labels")) {
            ZeroShot labels = ZeroShot.of(options.string("labels").split(",", -1))
                    .withMultiLabel(options.bool("multi-label", false));
            return classifier.classify(
                    texts, options.has("template") ? labels.withTemplate(options.string("template")) : labels);
        }
        return options.has("pair")
                ? classifier.classifyPairs(texts.stream()
                        .map(text -> new TextPair(text, options.string("pair")))
                        .toList())
                : classifier.classify(texts);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tagger", "modernbert-tagger"})
    void entitiesAreThoseOfTransformersPipelineInEachAggregation(String name) {
        JsonObject record = SeededEncoder.classifier(name);
        Path model = model(name);
        for (JsonObject call : record.objects("calls")) {
            String way = call.object("options").string("aggregation").toUpperCase(Locale.ROOT);
            try (Classifier tagger =
                    builder().aggregation(Aggregation.valueOf(way)).load(model)) {
                assertThat(tagger.entities(record.strings("texts")))
                        .zipSatisfy(
                                call.list("expected"),
                                (entities, row) ->
                                        assertThat(entities).zipSatisfy((List<?>) row, ClassifierTest::assertSame));
            }
        }
    }

    private static void assertSame(Entity entity, Object recorded) {
        JsonObject expected = JsonObject.of(recorded, "entity");
        assertThat(List.of(entity.label(), entity.start(), entity.end()))
                .isEqualTo(List.of(expected.string("label"), expected.integer("start"), expected.integer("end")));
        assertThat(entity.score()).isCloseTo((float) expected.number("score"), within(TOLERANCE));
    }

    /** A float's text tells it from every other. The last text takes two windows. */
    private static String results(Classifier.Builder builder, Path model) {
        List<String> texts = List.of("more letters", "and some more", "in two of the windows there");
        try (Classifier classifier = builder.load(model)) {
            if (classifier.classifiesTokens()) {
                return classifier.entities(texts).toString();
            }
            return (classifier.labels().contains("ENTAILMENT")
                            ? classifier.classify(texts, CANDIDATES)
                            : classifier.classify(texts))
                    .toString();
        }
    }

    /** The three jobs share a context, and so most of their kernels. */
    private List<String> resultsOfEveryJob(Target target, Schedule schedule, int batch) {
        List<String> all = new ArrayList<>();
        try (Context context =
                Context.builder().target(target).schedule(schedule).build()) {
            Classifier.Builder builder =
                    Classifier.builder().context(context).batch(batch).maxTokens(17);
            for (String name : List.of("single", "entailment", "tagger")) {
                Path model = model(name);
                all.add(results(builder.quantize(Quantization.NONE), model));
                all.add(results(builder.quantize(Quantization.INT8), model));
            }
        }
        return all;
    }

    @Test
    void everyTargetOnThreeThreadsEqualsTheInterpreterOnOneTextAtATime() {
        List<String> expected = resultsOfEveryJob(Targets.reference(), Schedule.sequential(), 1);
        try (Schedule.Dedicated three = Schedule.dedicated(3)) {
            for (Target target : Targets.underTest()) {
                assertThat(resultsOfEveryJob(target, three, 16))
                        .as(target.name())
                        .isEqualTo(expected);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"entailment", "tagger"})
    void aCompiledModelKeepsItsOptionsAndItsBits(String name) {
        Path model = model(name);
        Path saved = folder.resolve("saved");
        Classifier.Builder options = builder().maxTokens(9).truncate(true);
        if (name.equals("tagger")) {
            options.aggregation(Aggregation.MAX);
        }
        options.compile(model, saved);
        assertThat(results(builder(), saved))
                .isEqualTo(results(options, model))
                .isNotEqualTo(results(builder().truncate(false), saved));
    }

    @Test
    void aCallThatIsNotTheModelsNamesTheRightOne() {
        try (Classifier texts = builder().load(model("single"));
                Classifier tokens = builder().load(model("tagger"))) {
            assertRefused(() -> texts.entities("a"), Reason.UNSUPPORTED, "classifies whole texts", "Use classify");
            assertRefused(() -> tokens.classify("a"), Reason.UNSUPPORTED, "classifies tokens", "Use entities");
            assertRefused(
                    () -> texts.classify("a", CANDIDATES),
                    Reason.UNSUPPORTED,
                    "no label entailment, only [bad, fair, good]");
            assertRefused(() -> texts.classify(List.of("a"), () -> true), Reason.CANCELLED, "while classifying");
        }
    }

    @Test
    void modelsThatCannotBeRunAsTheyWereTrainedAreRefused() throws IOException {
        Path bart = edited("single", "\"distilbert\"", "\"bart\",\"is_encoder_decoder\":true");
        assertRefused(() -> builder().load(bart), Reason.UNSUPPORTED, "is an encoder-decoder", "nli-deberta");
        Path older = edited("entailment", "\"share_att_key\":true", "\"share_att_key\":false");
        assertRefused(() -> builder().load(older), Reason.UNSUPPORTED, "share_att_key", "DeBERTa-v3");
        Path unknown = edited("multi", "multi_label_classification", "ranking");
        assertRefused(() -> builder().load(unknown), Reason.INVALID_INPUT, "problem_type", "ranking");
    }

    @Test
    void candidatesAreCheckedAndStayText() {
        assertRefused(() -> ZeroShot.of(), Reason.INVALID_INPUT, "at least one");
        assertRefused(() -> ZeroShot.of("a", " "), Reason.INVALID_INPUT, "number 2 is empty");
        assertRefused(() -> ZeroShot.of("a", "a"), Reason.INVALID_INPUT, "twice");
        assertRefused(() -> CANDIDATES.withTemplate("About %s."), Reason.INVALID_INPUT, "has no {}");
        assertThat(ZeroShot.of("$1 {}").hypotheses()).containsExactly("This example is $1 {}.");
    }
}
