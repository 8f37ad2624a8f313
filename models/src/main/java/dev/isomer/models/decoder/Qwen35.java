package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.requireValue;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;

/** Qwen 3.5 and later: most layers are a Gated DeltaNet, and the others have gated attention that rotates a part of each head. */
class Qwen35 extends Family {
    static final TensorNames NAMES = Llama.NAMES
            .withGainsLessOne()
            .with("post_attention_norm", "post_attention_layernorm")
            .with("attn_qkv", "linear_attn.in_proj_qkv")
            .with("attn_gate", "linear_attn.in_proj_z")
            .with("ssm_beta", "linear_attn.in_proj_b")
            .with("ssm_alpha", "linear_attn.in_proj_a")
            .with("ssm_conv1d", "linear_attn.conv1d")
            .with("ssm_a", "linear_attn.A_log")
            .withTensor("ssm_dt.bias", "linear_attn.dt_bias")
            .with("ssm_norm", "linear_attn.norm")
            .with("ssm_out", "linear_attn.out_proj");

    /** Unless a file lists its layers, the last in each run of so many has attention. */
    private static final int INTERVAL = 4;

    Qwen35() {
        this("qwen3_5_text", "Qwen3_5ForCausalLM", "qwen35", NAMES);
    }

    Qwen35(String modelType, String generator, String ggufName, TensorNames names) {
        super(modelType, generator, ggufName, names);
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("qwen3_5");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 32_768,
                "head_dim", 256,
                "partial_rotary_factor", 0.25,
                "full_attention_interval", INTERVAL,
                "linear_num_key_heads", 16,
                "linear_key_head_dim", 128,
                "linear_num_value_heads", 32,
                "linear_value_head_dim", 128,
                "linear_conv_kernel_dim", 4);
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        requireValue(json, "output_gate_type", "silu", "swish");
        if (!json.bool("attn_output_gate", true)) {
            throw json.unsupported("attn_output_gate", "is false, and only gated attention is supported");
        }
        IntPredicate linear = json.has("layer_types")
                ? ConfigJson.recurrentLayers(json, List.of("linear_attention"), List.of(ConfigJson.FULL))::get
                : allButEvery(size(json, "full_attention_interval"));
        SsmSizes sizes = SsmSizes.read(
                json,
                "linear_num_key_heads",
                "linear_key_head_dim",
                "linear_num_value_heads",
                "linear_value_head_dim",
                "linear_conv_kernel_dim");
        Config.Builder config =
                RopeJson.rotatePart(ConfigJson.sizes(json), json).biased(ConfigJson.attentionBiases(json));
        return stacked(config, linear, sizes, /* converted= */ false, feeds(json));
    }

    /** The sections divide the rotary pairs among an image's coordinates, which for text are all the token's position. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        gguf.ignore("rope.dimension_sections");
        int interval = gguf.size("full_attention_interval", INTERVAL);
        IntPredicate linear = gguf.has("attention.recurrent_layers")
                ? gguf.flags("attention.recurrent_layers")::get
                : allButEvery(interval);
        return stacked(gguf.rotatePart(gguf.sizes()), linear, SsmSizes.read(gguf), /* converted= */ true, feeds(gguf));
    }

    Sublayer.Reader feeds(JsonObject json) {
        return GatedMlp::swiGlu;
    }

    Sublayer.Reader feeds(GgufConfig gguf) {
        return GatedMlp::swiGlu;
    }

    private static IntPredicate allButEvery(int interval) {
        return layer -> (layer + 1) % interval != 0;
    }

    private static Config.Builder stacked(
            Config.Builder builder, IntPredicate linear, SsmSizes sizes, boolean converted, Sublayer.Reader feeds) {
        Sublayer.Reader mixers = (config, weights, layer) -> linear.test(layer)
                ? new GatedDeltaNet(config, weights, layer, sizes, converted)
                : gatedAttention(config, weights, layer);
        return builder.states((layer, usual) -> linear.test(layer) ? sizes.state() : usual)
                .architecture(PreNormStack.of(mixers, feeds).withFeedNorm("post_attention_norm")::load);
    }

    /** Each head's query is followed by a gate of the same length. */
    private static Sublayer gatedAttention(Config config, Parameters weights, int layer) {
        Config.Heads heads = config.heads();
        int dim = heads.dim();
        List<Projection> qkv = weights.has("attn_qkv.weight")
                ? weights.split("attn_qkv", config.hidden(), 2 * heads.queryWidth(), heads.keyWidth(), heads.keyWidth())
                : weights.projections(
                        config.hidden(),
                        new Matrix("attn_q", 2 * heads.queryWidth()),
                        new Matrix("attn_k", heads.keyWidth()),
                        new Matrix("attn_v", heads.keyWidth()));
        Projection output = weights.projection("attn_output", config.hidden(), heads.queryWidth());
        Tensor queryNorm = weights.gain("attn_q_norm", dim);
        Tensor keyNorm = weights.gain("attn_k_norm", dim);
        return (ops, pass, x) -> {
            Tensor gated = qkv.get(0).apply(ops, x).reshape(-1, heads.queries(), 2L * dim);
            Tensor k = heads.split(qkv.get(1).apply(ops, x));
            Tensor v = heads.split(qkv.get(2).apply(ops, x));
            Tensor q = pass.rotate(ops, layer, ops.rmsNorm(gated.slice(2, 0, dim), queryNorm, config.epsilon()));
            k = pass.rotate(ops, layer, ops.rmsNorm(k, keyNorm, config.epsilon()));
            Tensor y = heads.split(pass.attend(ops, layer, q, k, v));
            Tensor gate = ops.sigmoid(pass.needed(layer, gated.slice(2, dim, 2L * dim)));
            return output.apply(ops, ops.multiply(y, gate).reshape(-1, heads.queryWidth()));
        };
    }
}
