package dev.isomer.models.decoder;

import dev.isomer.models.weights.ModelFamily;
import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The language models that can be loaded. */
final class Families {
    /** Where several have one name in GGUF, the first reads the file. */
    private static final List<Family> ALL = List.of(
            new Llama(),
            new Mistral(),
            new Qwen2(),
            new Qwen3(),
            new Qwen35(),
            new Qwen35Moe(),
            new Lfm2(),
            new Lfm2Moe(),
            new Gemma3(),
            new Gpt2(),
            new Granite(),
            new GraniteHybrid(),
            new SmolLm3(),
            new Ministral3(),
            new Phi3(),
            new Gemma4(),
            new Qwen3Moe(),
            new Mixtral(),
            new GptOss());

    private Families() {}

    /** Returns the family that a {@code config.json} names. */
    static Family ofConfigJson(JsonObject json) {
        Optional<String> type = Optional.of(json.string("model_type"));
        List<Family> wrapped = ALL.stream()
                .filter(family -> family.multimodalType().equals(type))
                .toList();
        if (wrapped.isEmpty()) {
            return named(ALL, json, "model_type", Family::modelType);
        }
        JsonObject text = json.object("text_config");
        return text.has("model_type") ? named(wrapped, text, "model_type", Family::modelType) : wrapped.getFirst();
    }

    /** Returns the family of a {@code model_type} that is known to be among them. */
    static Family ofType(String modelType) {
        return ModelFamily.find(ALL, Family::modelType, modelType).orElseThrow();
    }

    /** Returns the family that a GGUF file's metadata names. */
    static Family ofGguf(JsonObject metadata) {
        return named(ALL, metadata, "general.architecture", family -> family.ggufName);
    }

    private static Family named(List<Family> families, JsonObject json, String key, Function<Family, String> naming) {
        return ModelFamily.find(families, naming, json.string(key)).orElseThrow(() -> {
            String classes =
                    json.has("architectures") ? " (" + String.join(", ", json.strings("architectures")) + ")" : "";
            return json.unsupported(
                    key,
                    "is " + json.string(key) + classes + ", and the architectures supported are "
                            + ModelFamily.listed(families, naming));
        });
    }
}
