package dev.isomer.models.decoder;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.Map;

/** Mixtral: a Mistral with a mixture of experts in place of its SwiGLU. A GGUF file calls it a Llama, and {@link Llama} reads that. */
final class Mixtral extends Family {
    /** The published names, and then those that transformers has in memory. */
    private static final TensorNames NAMES = Llama.NAMES
            .with("ffn_gate_inp", "block_sparse_moe.gate", "mlp.gate")
            .withExperts("block_sparse_moe.experts", "w1", "w3", "w2")
            .withExperts("mlp.experts", "w1", "w3", "w2");

    Mixtral() {
        super("mixtral", "MixtralForCausalLM", "llama", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 131_072,
                "num_key_value_heads", 8,
                "rms_norm_eps", 1e-5,
                "rope_theta", 1e6,
                "num_experts_per_tok", 2);
    }

    @Override
    Config.Builder read(JsonObject json) {
        Sublayer.Reader feeds = MixtureOfExperts.swiGlu(
                MixtureOfExperts.Sizes.read(json, "num_local_experts", "num_experts_per_tok", "intermediate_size"),
                ExpertRouter.SOFTMAX);
        return Llama.sizesAndRotation(json)
                .windows(_ -> ConfigJson.window(json))
                .architecture(PreNormStack.of(SelfAttention::plain, feeds)::load);
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        return new Llama().read(gguf);
    }
}
