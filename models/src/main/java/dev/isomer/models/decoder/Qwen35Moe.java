package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.runtime.json.JsonObject;
import java.util.Optional;

/** Qwen 3.5 with routed experts in each layer, beside a shared one that has a gate. */
final class Qwen35Moe extends Qwen35 {
    Qwen35Moe() {
        super(
                "qwen3_5_moe_text",
                "Qwen3_5MoeForCausalLM",
                "qwen35moe",
                NAMES.with("ffn_gate_inp", "mlp.gate")
                        .withExperts("mlp.experts", "gate_proj", "up_proj", "down_proj")
                        .with("ffn_gate_inp_shexp", "mlp.shared_expert_gate")
                        .with("ffn_gate_shexp", "mlp.shared_expert.gate_proj")
                        .with("ffn_up_shexp", "mlp.shared_expert.up_proj")
                        .with("ffn_down_shexp", "mlp.shared_expert.down_proj"));
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("qwen3_5_moe");
    }

    @Override
    Sublayer.Reader feeds(JsonObject json) {
        if (json.has("mlp_only_layers") && !json.list("mlp_only_layers").isEmpty()) {
            throw json.unsupported("mlp_only_layers", "is set, and every layer must have experts");
        } else if (!json.bool("norm_topk_prob", true)) {
            throw json.unsupported("norm_topk_prob", "is false, and the chosen experts' weights always add up to 1");
        }
        return experts(
                MixtureOfExperts.Sizes.read(json, "num_experts", "num_experts_per_tok", "moe_intermediate_size"),
                size(json, "shared_expert_intermediate_size"));
    }

    @Override
    Sublayer.Reader feeds(GgufConfig gguf) {
        return experts(gguf.experts(), gguf.size("expert_shared_feed_forward_length"));
    }

    private static Sublayer.Reader experts(MixtureOfExperts.Sizes sizes, int sharedWidth) {
        Sublayer.Reader routed = MixtureOfExperts.swiGlu(sizes, ExpertRouter.SOFTMAX);
        return (config, weights, layer) ->
                SharedExpert.gated(weights, config.hidden(), sharedWidth).beside(routed.read(config, weights, layer));
    }
}
