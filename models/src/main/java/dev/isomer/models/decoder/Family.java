package dev.isomer.models.decoder;

import dev.isomer.runtime.json.JsonObject;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Function;

/** The kinds of model that can be loaded, by their names in transformers and in GGUF. */
enum Family {
    LLAMA("llama", "LlamaForCausalLM", "llama"),
    MISTRAL("mistral", "MistralForCausalLM", "llama"),
    QWEN2("qwen2", "Qwen2ForCausalLM", "qwen2"),
    QWEN3("qwen3", "Qwen3ForCausalLM", "qwen3"),
    GEMMA3("gemma3_text", "Gemma3ForCausalLM", "gemma3"),
    GPT2("gpt2", "GPT2LMHeadModel", "gpt2");

    final String modelType;
    final String generator;
    final String gguf;

    Family(String modelType, String generator, String gguf) {
        this.modelType = modelType;
        this.generator = generator;
        this.gguf = gguf;
    }

    /** Returns the first family that goes by the value of {@code key}, or refuses with the names that there are. */
    static Family named(JsonObject json, String key, Function<Family, String> naming) {
        Set<String> names = new LinkedHashSet<>();
        for (Family family : values()) {
            if (naming.apply(family).equals(json.string(key))) {
                return family;
            }
            names.add(naming.apply(family));
        }
        String classes = json.has("architectures") ? " (" + String.join(", ", json.strings("architectures")) + ")" : "";
        throw json.unsupported(
                key,
                "is " + json.string(key) + classes + ", and the architectures supported are "
                        + String.join(", ", names));
    }

    Architecture build(Config config, Parameters weights) {
        return switch (this) {
            case LLAMA, MISTRAL, QWEN2 -> new Llama(config, weights, false);
            case QWEN3 -> new Llama(config, weights, true);
            case GEMMA3 -> new Gemma3(config, weights);
            case GPT2 -> new Gpt2(config, weights);
        };
    }
}
