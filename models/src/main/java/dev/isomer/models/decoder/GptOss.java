package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.positive;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** gpt-oss: attention with sinks, through a window in every other layer, and experts with biases and a clamped SwiGLU. */
final class GptOss extends Family {
    private static final double ALPHA = 1.702;
    private static final double LIMIT = 7;

    private static final TensorNames NAMES = Llama.NAMES
            .with("post_attention_norm", "post_attention_layernorm")
            .with("ffn_gate_inp", "mlp.router")
            .withTensor("attn_sinks.weight", "self_attn.sinks")
            .withTensor("ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj")
            .withTensor("ffn_gate_up_exps.bias", "mlp.experts.gate_up_proj_bias")
            .withTensor("ffn_down_exps.weight", "mlp.experts.down_proj")
            .withTensor("ffn_down_exps.bias", "mlp.experts.down_proj_bias")
            .withTransposed(stored -> stored.endsWith("_proj"))
            .withInterleavedGates();

    /** @param alpha what multiplies the gate within its sigmoid */
    private record ClampedSwiGlu(float alpha, float limit) {
        Tensor apply(Ops ops, Tensor gates, Tensor values) {
            return ops.map("clampedSwiGlu", List.of(gates, values), x -> {
                Expr gate = x.getFirst().min(limit);
                Expr value = x.getLast().min(limit).max(-limit);
                return value.add(1).mul(gate.div(Functions.exp(gate.mul(-alpha)).add(1)));
            });
        }
    }

    GptOss() {
        super("gpt_oss", "GptOssForCausalLM", "gpt-oss", NAMES);
    }

    @Override
    Set<String> quantMethods() {
        return Set.of("mxfp4");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 131_072,
                "num_key_value_heads", 8,
                "head_dim", 64,
                "sliding_window", 128,
                "rms_norm_eps", 1e-5,
                "attention_bias", true,
                "num_experts_per_tok", 4,
                "rope_theta", 150_000,
                "rope_parameters",
                        Map.of(
                                "rope_type",
                                "yarn",
                                "factor",
                                32,
                                "truncate",
                                false,
                                "original_max_position_embeddings",
                                4096));
    }

    @Override
    Config.Builder read(JsonObject json) {
        if (!json.has("rope_parameters") && !json.has("rope_scaling")) {
            throw json.invalid("rope_parameters", "is null: leave it out, or give the rotation's settings");
        }
        return withStack(
                RopeJson.rotate(ConfigJson.sizes(json), json)
                        .biased(ConfigJson.attentionBiases(json))
                        .windows(ConfigJson.windows(json, ConfigJson.window(json), layer -> layer % 2 == 0)),
                MixtureOfExperts.Sizes.read(json, "num_local_experts", "num_experts_per_tok", "intermediate_size"),
                new ClampedSwiGlu(
                        (float) positive(json, "swiglu_alpha", ALPHA), (float) positive(json, "swiglu_limit", LIMIT)));
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        double theta = gguf.number("rope.freq_base", 10_000);
        if (gguf.number("rope.freq_base_swa", theta) != theta) {
            throw gguf.unsupported("rope.freq_base_swa", "differs from the other layers', which is not supported");
        }
        return withStack(
                gguf.rotate(gguf.sizes()).windows(gguf.alternatingWindows(2)),
                gguf.experts(),
                new ClampedSwiGlu((float) ALPHA, (float) LIMIT));
    }

    private static Config.Builder withStack(Config.Builder model, MixtureOfExperts.Sizes sizes, ClampedSwiGlu gating) {
        Sublayer.Reader feeds = (config, weights, _) -> {
            MixtureOfExperts experts = new MixtureOfExperts(weights, config.hidden(), sizes, ExpertRouter.SOFTMAX);
            return (ops, _, x) -> experts.apply(ops, (gates, values) -> gating.apply(ops, gates, values), x, x);
        };
        return model.biased(MixtureOfExperts.PROJECTIONS)
                .architecture(PreNormStack.of(GptOss::attention, feeds).withFeedNorm("post_attention_norm")::load);
    }

    private static Sublayer attention(Config config, Parameters weights, int layer) {
        return SelfAttention.plain(config, weights, layer)
                .withSinks(weights.tensor("attn_sinks.weight", config.heads().queries()));
    }
}
