package dev.isomer.models.decoder;

import dev.isomer.compiler.text.JsonObject;
import java.util.List;

/** The sizes and settings of a Llama model, from its {@code config.json}. */
public record Config(
        int vocabulary,
        int hidden,
        int intermediate,
        int layers,
        int heads,
        int kvHeads,
        int headDim,
        int positions,
        float epsilon,
        double ropeTheta,
        boolean tied) {
    private static final int MAX_LAYERS = 1024;
    private static final int MAX_SIZE = 1 << 24;

    /** Reads a configuration, and refuses by name any setting that would change the result and is not implemented. */
    public static Config read(JsonObject json) {
        String type = json.string("model_type");
        if (!type.equals("llama")) {
            String named =
                    json.has("architectures") ? " (" + String.join(", ", json.strings("architectures")) + ")" : "";
            throw json.unsupported(
                    "model_type", "is " + type + named + ", and the only architecture supported is llama");
        }
        if (json.has("architectures") && !json.strings("architectures").contains("LlamaForCausalLM")) {
            throw json.unsupported(
                    "architectures",
                    "is " + json.strings("architectures") + ", and only LlamaForCausalLM generates text");
        }
        refuseUnsupported(json);
        int hidden = size(json, "hidden_size", MAX_SIZE);
        int heads = size(json, "num_attention_heads", MAX_SIZE);
        int kvHeads = json.has("num_key_value_heads") ? size(json, "num_key_value_heads", MAX_SIZE) : heads;
        int headDim = json.has("head_dim") ? size(json, "head_dim", MAX_SIZE) : hidden / heads;
        if (heads % kvHeads != 0) {
            throw json.invalid(
                    "num_key_value_heads", "is " + kvHeads + ", which does not divide the " + heads + " heads");
        } else if (headDim == 0 || headDim % 2 != 0) {
            throw json.invalid("head_dim", "comes to " + headDim + ", but rotary positions need it even and positive");
        }
        JsonObject rope = json.has("rope_parameters") ? json.object("rope_parameters") : json;
        double theta = rope.number("rope_theta", json.number("rope_theta", 10_000));
        if (!(theta > 0)) {
            throw rope.invalid("rope_theta", "must be positive");
        }
        return new Config(
                size(json, "vocab_size", MAX_SIZE),
                hidden,
                size(json, "intermediate_size", MAX_SIZE),
                size(json, "num_hidden_layers", MAX_LAYERS),
                heads,
                kvHeads,
                headDim,
                json.has("max_position_embeddings") ? size(json, "max_position_embeddings", MAX_SIZE) : 2048,
                (float) json.number("rms_norm_eps", 1e-6),
                theta,
                json.bool("tie_word_embeddings", false));
    }

    private static void refuseUnsupported(JsonObject json) {
        if (!json.string("hidden_act", "silu").equals("silu")) {
            throw json.unsupported("hidden_act", "is " + json.string("hidden_act") + ", and only silu is supported");
        }
        for (String key : List.of("attention_bias", "mlp_bias")) {
            if (json.bool(key, false)) {
                throw json.unsupported(key, "is true, and biases are not supported");
            }
        }
        if (json.bool("rope_interleaved", false)) {
            throw json.unsupported(
                    "rope_interleaved", "is true, and only rotary pairs from the two halves are supported");
        }
        refusePartialRotation(json);
        if (!(json.number("rms_norm_eps", 0) >= 0)) {
            throw json.invalid("rms_norm_eps", "must not be negative");
        }
        if (json.has("quantization_config")) {
            throw json.unsupported("quantization_config", "is set, and only F32, F16 and BF16 weights are supported");
        }
        for (String key : List.of("rope_scaling", "rope_parameters")) {
            if (json.has(key)) {
                JsonObject rope = json.object(key);
                String kind = rope.string("rope_type", rope.string("type", rope.has("factor") ? "unnamed" : "default"));
                refusePartialRotation(rope);
                if (!kind.equals("default")) {
                    throw json.unsupported(key, "asks for " + kind + " scaling, which is not supported");
                }
            }
        }
    }

    private static void refusePartialRotation(JsonObject json) {
        if (json.number("partial_rotary_factor", 1) != 1) {
            throw json.unsupported("partial_rotary_factor", "is not 1, and rotating part of a head is not supported");
        }
    }

    private static int size(JsonObject json, String key, int most) {
        int size = json.integer(key);
        if (size < 1 || size > most) {
            throw json.invalid(key, "is " + size + ", but must be from 1 to " + most);
        }
        return size;
    }
}
