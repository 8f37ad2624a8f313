package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Granite 4: a {@link Granite} whose layers are attention or Mamba-2, and whose MLP may have routed experts beside it. */
final class GraniteHybrid extends Family {
    private static final TensorNames NAMES = Llama.NAMES
            .with("ssm_in", "mamba.in_proj")
            .with("ssm_conv1d", "mamba.conv1d")
            .withTensor("ssm_dt.bias", "mamba.dt_bias")
            .with("ssm_a", "mamba.A_log")
            .with("ssm_d", "mamba.D")
            .with("ssm_norm", "mamba.norm")
            .with("ssm_out", "mamba.out_proj")
            .with("ffn_up", "shared_mlp.input_linear")
            .with("ffn_down", "shared_mlp.output_linear")
            .with("ffn_gate_up_shexp", "shared_mlp.input_linear")
            .with("ffn_down_shexp", "shared_mlp.output_linear")
            .with("ffn_gate_inp", "block_sparse_moe.router.layer")
            .withTensor("ffn_gate_up_exps.weight", "block_sparse_moe.input_linear.weight")
            .withTensor("ffn_down_exps.weight", "block_sparse_moe.output_linear.weight");

    /** llama.cpp's converter calls one with attention only a Granite. */
    GraniteHybrid() {
        super("granitemoehybrid", "GraniteMoeHybridForCausalLM", "granitehybrid", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 2048,
                "num_local_experts", 8,
                "num_experts_per_tok", 2,
                "shared_intermediate_size", 1024,
                "mamba_n_groups", 1,
                "mamba_d_state", 256,
                "mamba_n_heads", 128,
                "mamba_expand", 2,
                "mamba_d_conv", 4);
    }

    @Override
    Config.Builder read(JsonObject json) {
        Config.Builder builder = Granite.sizes(json);
        List<Boolean> mamba = json.has("layer_types")
                ? ConfigJson.recurrentLayers(
                        json, List.of("mamba", "linear_attention"), List.of("attention", ConfigJson.FULL))
                : Collections.nCopies(builder.layers, true);
        Sublayer.Reader mixers = SelfAttention::plain;
        if (mamba.contains(true)) {
            requireUnlimitedSteps(json);
            builder.biased(json.bool("mamba_conv_bias", true) ? List.of(Mamba2.CONVOLUTION) : List.of())
                    .biased(json.bool("mamba_proj_bias", false) ? Mamba2.PROJECTIONS : List.of());
            SsmSizes sizes = SsmSizes.readExpanded(
                    json,
                    builder.hidden,
                    "mamba_n_groups",
                    "mamba_d_state",
                    "mamba_n_heads",
                    "mamba_expand",
                    "mamba_d_conv");
            mixers = mixers(builder, mamba, sizes, /* converted= */ false);
        }
        int inner = size(json, "shared_intermediate_size");
        Sublayer.Reader feeds = json.integer("num_local_experts", 0) == 0
                ? (config, weights, _) ->
                        GatedMlp.fused(weights, config.hidden(), inner).withSilu()
                : experts(
                        MixtureOfExperts.Sizes.read(
                                json, "num_local_experts", "num_experts_per_tok", "intermediate_size"),
                        inner);
        return builder.architecture(Granite.stack(json, mixers, feeds)::load);
    }

    /** transformers writes an infinity as an object, and applies other limits to a prompt but not to the tokens after it. */
    private static void requireUnlimitedSteps(JsonObject json) {
        if (json.has("time_step_limit")) {
            List<?> limits = json.list("time_step_limit");
            boolean unlimited = limits.size() == 2
                    && limits.getFirst() instanceof Number least
                    && least.doubleValue() == 0
                    && (Map.of("__float__", "Infinity").equals(limits.getLast())
                            || (limits.getLast() instanceof Number most && most.doubleValue() >= Float.MAX_VALUE));
            if (!unlimited) {
                throw json.unsupported("time_step_limit", "is " + limits + ", and only 0 to infinity is supported");
            }
        }
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        List<Boolean> mamba = gguf.perLayer("attention.head_count_kv").stream()
                .map(heads -> heads == 0)
                .toList();
        boolean biased = gguf.hasTensor("blk." + mamba.indexOf(true) + "." + Mamba2.CONVOLUTION + ".bias");
        Config.Builder builder = Granite.sizes(gguf).biased(biased ? List.of(Mamba2.CONVOLUTION) : List.of());
        Sublayer.Reader mixers = mixers(builder, mamba, SsmSizes.read(gguf), /* converted= */ true);
        Sublayer.Reader feeds = gguf.size("expert_count", 0) == 0
                ? GatedMlp::swiGlu
                : experts(gguf.experts(), gguf.size("expert_shared_feed_forward_length"));
        return builder.architecture(Granite.stack(gguf, mixers, feeds)::load);
    }

    private static Sublayer.Reader experts(MixtureOfExperts.Sizes sizes, int sharedWidth) {
        Sublayer.Reader routed = MixtureOfExperts.swiGlu(sizes, ExpertRouter.SOFTMAX);
        return (config, weights, layer) ->
                SharedExpert.of(weights, config.hidden(), sharedWidth).beside(routed.read(config, weights, layer));
    }

    /** Gives the layers their states, and returns what reads them. */
    private static Sublayer.Reader mixers(
            Config.Builder builder, List<Boolean> mamba, SsmSizes sizes, boolean converted) {
        builder.states((layer, usual) -> mamba.get(layer) ? sizes.state() : usual);
        return (config, weights, layer) -> mamba.get(layer)
                ? new Mamba2(config, weights, layer, sizes, converted)
                : SelfAttention.plain(config, weights, layer);
    }
}
