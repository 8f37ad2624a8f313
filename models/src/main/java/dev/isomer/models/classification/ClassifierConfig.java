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
 */
record ClassifierConfig(
        EncoderTask task,
        List<String> labels,
        ProblemType problem,
        boolean truncates,
        boolean keepsEnd,
        Aggregation aggregation) {
    /** The keys under which a saved file's {@code config.json} holds the user's options. */
    private static final String TRUNCATE = "isomer_truncate";

    private static final String AGGREGATION = "isomer_aggregation";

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
                Objects.requireNonNullElse(aggregation, aggregation(json)));
        Map<String, @Nullable Object> kept = new LinkedHashMap<>(json.asMap());
        kept.put(TRUNCATE, config.truncates);
        kept.put(AGGREGATION, config.aggregation.name());
        loader.keep(ModelParts.CONFIG, JsonText.exact(kept));
        return config;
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
