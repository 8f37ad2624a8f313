package dev.isomer.models.decoder;

import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Map;

/** Qwen 3 with a mixture of experts in place of its SwiGLU, in all layers or in some. */
final class Qwen3Moe extends Family {
    private static final TensorNames NAMES = Llama.NAMES
            .with("ffn_gate_inp", "mlp.gate")
            .withExperts("mlp.experts", "gate_proj", "up_proj", "down_proj");

    Qwen3Moe() {
        super("qwen3_moe", "Qwen3MoeForCausalLM", "qwen3moe", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 32_768,
                "num_key_value_heads", 4,
                "sliding_window", 4096,
                "num_experts_per_tok", 8,
                "moe_intermediate_size", 768,
                "decoder_sparse_step", 1);
    }

    @Override
    Config.Builder read(JsonObject json) {
        Sublayer.Reader sparse = MixtureOfExperts.swiGlu(
                MixtureOfExperts.Sizes.read(json, "num_experts", "num_experts_per_tok", "moe_intermediate_size"),
                json.bool("norm_topk_prob", false) ? ExpertRouter.SOFTMAX : ExpertRouter.SOFTMAX_OF_ALL);
        int step = ModelSettings.size(json, "decoder_sparse_step");
        List<Long> dense = json.has("mlp_only_layers") ? json.longs("mlp_only_layers") : List.of();
        Sublayer.Reader feeds = (config, weights, layer) -> (layer + 1) % step != 0 || dense.contains((long) layer)
                ? GatedMlp.swiGlu(config, weights, layer)
                : sparse.read(config, weights, layer);
        int window = json.bool("use_sliding_window", false) ? ConfigJson.window(json) : 0;
        return Llama.sizesAndRotation(json)
                .biased(ConfigJson.attentionBiases(json))
                .windows(_ -> window)
                .architecture(PreNormStack.of(SelfAttention::normingHeads, feeds)::load);
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        Sublayer.Reader feeds = MixtureOfExperts.swiGlu(gguf.experts(), ExpertRouter.SOFTMAX);
        return gguf.rotate(gguf.sizes()).architecture(PreNormStack.of(SelfAttention::normingHeads, feeds)::load);
    }
}
