package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.positive;

import dev.isomer.runtime.json.JsonObject;

/** LFM2 with routed experts after its first layers. A sigmoid scores them, and a bias may sway only which are chosen. */
final class Lfm2Moe extends Lfm2 {
    /** llama.cpp's number for that function. */
    private static final int SIGMOID = 2;

    Lfm2Moe() {
        super(
                "lfm2_moe",
                "Lfm2MoeForCausalLM",
                "lfm2moe",
                NAMES.with("ffn_gate_inp", "feed_forward.gate")
                        .withExperts("feed_forward.experts", "w1", "w3", "w2")
                        .withTensor("exp_probs_b.bias", "feed_forward.expert_bias"));
    }

    @Override
    Sublayer.Reader feeds(JsonObject json) {
        ExpertRouter router =
                ExpertRouter.sigmoid(json.bool("norm_topk_prob", true), positive(json, "routed_scaling_factor", 1));
        return experts(
                json.integer("num_dense_layers", 2),
                MixtureOfExperts.Sizes.read(json, "num_experts", "num_experts_per_tok", "moe_intermediate_size"),
                json.bool("use_expert_bias", true) ? router.withChoiceBias() : router);
    }

    @Override
    Sublayer.Reader feeds(GgufConfig gguf) {
        gguf.require("expert_gating_func", SIGMOID, "only a sigmoid, " + SIGMOID + ", is supported");
        return experts(
                gguf.size("leading_dense_block_count", 0),
                gguf.experts(),
                ExpertRouter.sigmoid(/* normalized= */ true, 1).withChoiceBias());
    }

    private static Sublayer.Reader experts(int denseLayers, MixtureOfExperts.Sizes sizes, ExpertRouter router) {
        Sublayer.Reader routed = MixtureOfExperts.swiGlu(sizes, router);
        return (config, weights, layer) ->
                layer < denseLayers ? GatedMlp.swiGlu(config, weights, layer) : routed.read(config, weights, layer);
    }
}
