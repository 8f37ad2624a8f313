package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.requireValue;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/** SmolLM3: a Llama in which some layers do not rotate their queries and keys. */
final class SmolLm3 extends Family {
    /** The last of each so many layers has no rotation. */
    private static final int PERIOD = 4;

    SmolLm3() {
        super("smollm3", "SmolLM3ForCausalLM", "smollm3", Llama.NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 32_768,
                "num_key_value_heads", 4,
                "rope_theta", 2_000_000,
                "no_rope_layer_interval", PERIOD,
                "tie_word_embeddings", true);
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        Config.Builder config = ConfigJson.sizes(json).biased(ConfigJson.attentionBiases(json));
        IntPredicate rotates = rotates(json, config.layers);
        boolean slides = json.bool("use_sliding_window", false);
        config.windows(ConfigJson.windows(json, ConfigJson.window(json), layer -> slides && !rotates.test(layer)));
        return rotating(config, RopeJson.rotary(json, config.heads.dim()), rotates);
    }

    /** Despite its name, {@code no_rope_layers} has 1 for a layer that rotates. */
    private static IntPredicate rotates(JsonObject json, int layers) {
        if (!json.has("no_rope_layers")) {
            return allButEvery(size(json, "no_rope_layer_interval"));
        }
        List<Long> flags = json.longs("no_rope_layers");
        if (flags.size() < layers) {
            throw json.invalid("no_rope_layers", "has " + flags.size() + " entries for " + layers + " layers");
        }
        return layer -> flags.get(layer) != 0;
    }

    private static IntPredicate allButEvery(int period) {
        return layer -> (layer + 1) % period != 0;
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        Config.Builder config = gguf.sizes().rotatingNeighbours();
        String pattern = "attention.rope_pattern";
        IntPredicate rotates = gguf.has(pattern) ? gguf.flags(pattern)::get : allButEvery(PERIOD);
        return rotating(config, new RopeGguf(gguf).rotary(config.heads.dim()), rotates);
    }

    private static Config.Builder rotating(Config.Builder config, Rotary rotary, IntPredicate rotates) {
        return config.states((layer, usual) -> usual.withRotary(rotates.test(layer) ? rotary : null))
                .architecture(Llama.STACK::load);
    }
}
