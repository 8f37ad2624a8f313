package dev.isomer.models.classification;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.Aggregation;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderTask;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.json.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A classifier's settings, from its {@code config.json} and the user's options.
 *
 * @param keepsEnd whether a text that is cut loses its start
 * @param limitGiven whether the user set the limit on tokens, now or when the model was saved
 */
record ClassifierConfig(
        EncoderTask task,
        List<String> labels,
        ProblemType problem,
        boolean truncates,
        boolean keepsEnd,
        boolean limitGiven,
        Aggregation aggregation) {
    /** The keys under which a saved file's {@code config.json} holds the user's options. */
    private static final String TRUNCATE = "isomer_truncate";

    private static final String AGGREGATION = "isomer_aggregation";
    private static final String LIMIT_GIVEN = "isomer_limit_given";

    /** BERT was trained mostly on texts of this length. */
    private static final int LEAST_TAGGING_WINDOW = 128;

    /** Reads the settings, and keeps them for a saved file. An option that is null was not given. */
    static ClassifierConfig read(EncoderLoader loader, @Nullable Boolean truncate, @Nullable Aggregation aggregation) {
        JsonObject json = loader.parts().settings(ModelParts.CONFIG);
        List<String> labels = labels(json);
        ClassifierConfig config = new ClassifierConfig(
                task(json, labels),
                List.copyOf(labels),
                ProblemType.of(json, labels.size()),
                Objects.requireNonNullElse(truncate, json.bool(TRUNCATE, false)),
                loader.settings(ModelParts.TOKENIZER_CONFIG)
                        .string("truncation_side", "right")
                        .equals("left"),
                loader.maxTokensGiven() || json.bool(LIMIT_GIVEN, false),
                Objects.requireNonNullElse(aggregation, aggregation(json)));
        Map<String, @Nullable Object> kept = new LinkedHashMap<>(json.asMap());
        kept.put(TRUNCATE, config.truncates);
        kept.put(LIMIT_GIVEN, config.limitGiven);
        kept.put(AGGREGATION, config.aggregation.name());
        loader.keep(ModelParts.CONFIG, JsonText.exact(kept));
        return config;
    }

    /**
     * Returns the size of the windows of a text that exceeds the model's limit. A tag depends on nearby words, and taggers are
     * trained on texts far below their limit and err near it, so theirs are smaller.
     */
    int window(int maxTokens) {
        return task == EncoderTask.TOKEN_CLASSIFICATION && !limitGiven
                ? Math.min(maxTokens, Math.max(maxTokens / 4, LEAST_TAGGING_WINDOW))
                : maxTokens;
    }

    /** Labels without names are numbered, as transformers numbers them. */
    private static List<String> labels(JsonObject json) {
        if (!json.has("id2label")) {
            return IntStream.range(0, json.has("num_labels") ? ModelSettings.size(json, "num_labels") : 2)
                    .mapToObj(i -> "LABEL_" + i)
                    .toList();
        }
        JsonObject names = json.object("id2label");
        if (names.keys().isEmpty()) {
            throw json.invalid("id2label", "has no labels");
        }
        return IntStream.range(0, names.keys().size())
                .mapToObj(Integer::toString)
                .map(id -> names.get(id) instanceof Number number ? number.toString() : names.string(id))
                .toList();
    }

    /** Where the class that saved the model is not named, tags among the labels tell. */
    private static EncoderTask task(JsonObject json, List<String> labels) {
        boolean tokens = json.has("architectures")
                ? json.strings("architectures").stream().anyMatch(name -> name.endsWith("ForTokenClassification"))
                : labels.stream().anyMatch(label -> label.startsWith("I-"));
        return tokens ? EncoderTask.TOKEN_CLASSIFICATION : EncoderTask.SEQUENCE_CLASSIFICATION;
    }

    private static Aggregation aggregation(JsonObject json) {
        String name = json.string(AGGREGATION, Aggregation.SIMPLE.name());
        return Stream.of(Aggregation.values())
                .filter(way -> way.name().equals(name))
                .findFirst()
                .orElseThrow(() -> json.unsupported(AGGREGATION, "is " + name + ", which this release does not have"));
    }
}
