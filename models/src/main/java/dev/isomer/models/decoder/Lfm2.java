package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.MAX_SIZE;
import static dev.isomer.models.weights.ModelSettings.epsilon;
import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;

/** LFM2: most layers are a short convolution between two gates, and the others have attention with a norm of each query and key. */
class Lfm2 extends Family {
    private static final String INPUT = "shortconv.in_proj";
    private static final String FILTERS = "shortconv.conv";
    private static final String OUTPUT = "shortconv.out_proj";

    static final TensorNames NAMES = Llama.NAMES
            .with("attn_norm", "operator_norm")
            .with("attn_q_norm", "self_attn.q_layernorm")
            .with("attn_k_norm", "self_attn.k_layernorm")
            .with("attn_output", "self_attn.out_proj")
            .with(INPUT, "conv.in_proj")
            .with(FILTERS, "conv.conv")
            .with(OUTPUT, "conv.out_proj")
            .with("ffn_norm", "ffn_norm")
            .with("ffn_gate", "feed_forward.w1")
            .with("ffn_up", "feed_forward.w3")
            .with("ffn_down", "feed_forward.w2")
            .with("token_embd_norm", "embedding_norm");

    Lfm2() {
        this("lfm2", "Lfm2ForCausalLM", "lfm2", NAMES);
    }

    Lfm2(String modelType, String generator, String ggufName, TensorNames names) {
        super(modelType, generator, ggufName, names);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 128_000,
                "intermediate_size", 12_288,
                "num_key_value_heads", 8,
                "rope_theta", 1e6,
                "norm_eps", 1e-5,
                "conv_L_cache", 3,
                "block_ffn_dim_multiplier", 1.0,
                "block_multiple_of", 256);
    }

    @Override
    Config.Builder read(JsonObject json) {
        IntPredicate convolves = _ -> false;
        if (json.has("layer_types")) {
            convolves = ConfigJson.recurrentLayers(json, List.of("conv"), List.of(ConfigJson.FULL))::get;
        } else if (json.has("full_attn_idxs")) {
            Set<Long> attending = Set.copyOf(json.longs("full_attn_idxs"));
            convolves = layer -> !attending.contains((long) layer);
        }
        Config.Builder config = RopeJson.rotate(ConfigJson.sizes(json), json)
                .epsilon(epsilon(json, "norm_eps"))
                .biased(json.bool("conv_bias", false) ? List.of(INPUT, FILTERS, OUTPUT) : List.of())
                .tied(json.bool("tie_embedding", json.bool("tie_word_embeddings", true)));
        return stacked(
                config,
                convolves,
                ShortConvolution.taps("conv_L_cache", json.integer("conv_L_cache"), json::invalid),
                feeds(json));
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        List<Integer> keyHeads = gguf.perLayer("attention.head_count_kv");
        int taps = ShortConvolution.taps("shortconv.l_cache", gguf.size("shortconv.l_cache"), gguf::invalid);
        return stacked(gguf.rotate(gguf.sizes()), layer -> keyHeads.get(layer) == 0, taps, feeds(gguf));
    }

    /** An adjusted SwiGLU has about as many weights as an MLP of two matrices with the stated width. */
    Sublayer.Reader feeds(JsonObject json) {
        String key = json.has("block_ff_dim") ? "block_ff_dim" : "intermediate_size";
        double width = size(json, key);
        if (json.bool("block_auto_adjust_ff_dim", true)) {
            width = Math.floor(2 * width / 3);
            if (json.has("block_ffn_dim_multiplier")) {
                int multiple = size(json, "block_multiple_of");
                width = multiple * Math.ceil(Math.floor(positive(json, "block_ffn_dim_multiplier") * width) / multiple);
            }
        }
        if (width < 1 || width > MAX_SIZE) {
            throw json.invalid(key, "comes to " + (long) width + ", but must be from 1 to " + MAX_SIZE);
        }
        int inner = (int) width;
        return (config, weights, _) ->
                GatedMlp.of(weights, config.hidden(), inner).withSilu();
    }

    Sublayer.Reader feeds(GgufConfig gguf) {
        return GatedMlp::swiGlu;
    }

    private static Config.Builder stacked(
            Config.Builder builder, IntPredicate convolves, int taps, Sublayer.Reader feeds) {
        LayerState tail = LayerState.Recurrent.of((taps - 1L) * builder.hidden);
        Sublayer.Reader mixers = (config, weights, layer) -> convolves.test(layer)
                ? gatedConvolution(config, weights, layer, taps)
                : SelfAttention.normingHeads(config, weights, layer);
        return builder.states((layer, usual) -> convolves.test(layer) ? tail : usual)
                .architecture(PreNormStack.of(mixers, feeds).withFinalNorm("token_embd_norm")::load);
    }

    private static Sublayer gatedConvolution(Config config, Parameters weights, int layer, int taps) {
        int hidden = config.hidden();
        List<Projection> inputs = weights.split(INPUT, hidden, hidden, hidden, hidden);
        ShortConvolution convolution = ShortConvolution.of(config, weights, FILTERS, hidden, taps);
        Projection output = weights.projection(OUTPUT, hidden, hidden);
        return (ops, pass, x) -> {
            Tensor before = inputs.get(0).apply(ops, x);
            Tensor after = inputs.get(1).apply(ops, x);
            Tensor values = inputs.get(2).apply(ops, x);
            Tensor y = convolution.apply(ops, ops.multiply(before, values), pass.recurrent(layer, 0));
            return output.apply(ops, pass.needed(layer, ops.multiply(after, y)));
        };
    }
}
