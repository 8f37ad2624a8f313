package dev.isomer.models.decoder;

import dev.isomer.runtime.json.JsonObject;
import java.util.Map;
import java.util.Optional;

/** Mistral: a Llama that attends through a sliding window. */
final class Mistral extends Llama {
    Mistral() {
        super("mistral", "MistralForCausalLM", "llama");
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("mistral3");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 131_072, "num_key_value_heads", 8, "sliding_window", 4096);
    }

    @Override
    Config.Builder read(JsonObject json) {
        return sizesAndRotation(json)
                .biased(ConfigJson.attentionBiases(json))
                .windows(ConfigJson.windows(json, ConfigJson.window(json), _ -> true))
                .architecture(STACK::load);
    }
}
