package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.Map;

/** Phi-3 and Phi-4: a Llama whose projections of one input are one matrix, which may rotate part of a head, by LongRoPE. */
final class Phi3 extends Family {
    private static final TensorNames NAMES =
            Llama.NAMES.with("attn_qkv", "self_attn.qkv_proj").with("ffn_up", "mlp.gate_up_proj");

    private static final PreNormStack STACK = PreNormStack.of(
            SelfAttention::plain,
            (config, weights, _) -> GatedMlp.fused(weights, config.hidden(), config.intermediate())
                    .withSilu());

    Phi3() {
        super("phi3", "Phi3ForCausalLM", "phi3", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 4096, "original_max_position_embeddings", 4096, "rms_norm_eps", 1e-5);
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        return RopeJson.rotatePart(ConfigJson.sizes(json), json)
                .windows(_ -> ConfigJson.window(json))
                .architecture(STACK::load);
    }

    /** llama.cpp does not trust the window that these files name, and applies none. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        gguf.ignore("attention.sliding_window");
        return gguf.rotatePart(gguf.sizes()).architecture(STACK::load);
    }
}
