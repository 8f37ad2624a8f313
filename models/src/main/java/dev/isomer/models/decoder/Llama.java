package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.Map;

/** Llama: pre-norm blocks of grouped-query attention with rotary positions, and a SwiGLU. Other families build on it. */
class Llama extends Family {
    static final TensorNames NAMES = TensorNames.of("model.", "layers.")
            .with("token_embd", "embed_tokens")
            .with("attn_norm", "input_layernorm")
            .with("attn_q", "self_attn.q_proj")
            .with("attn_k", "self_attn.k_proj")
            .with("attn_v", "self_attn.v_proj")
            .with("attn_q_norm", "self_attn.q_norm")
            .with("attn_k_norm", "self_attn.k_norm")
            .with("attn_output", "self_attn.o_proj")
            .with("ffn_norm", "post_attention_layernorm")
            .with("ffn_gate", "mlp.gate_proj")
            .with("ffn_up", "mlp.up_proj")
            .with("ffn_down", "mlp.down_proj")
            .with("output_norm", "norm");

    static final PreNormStack STACK = PreNormStack.of(SelfAttention::plain, GatedMlp::swiGlu);

    Llama() {
        this("llama", "LlamaForCausalLM", "llama");
    }

    Llama(String modelType, String generator, String ggufName) {
        super(modelType, generator, ggufName, NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 2048);
    }

    @Override
    Config.Builder read(JsonObject json) {
        return sizesAndRotation(json)
                .biased(ConfigJson.attentionBiases(json))
                .windows(ConfigJson.windows(json, 0, _ -> false))
                .architecture(STACK::load);
    }

    /** Reads all but the windows and attention's biases, in which Llama's relatives differ. */
    static Config.Builder sizesAndRotation(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        return RopeJson.rotate(ConfigJson.sizes(json), json);
    }

    /** llama.cpp's converter reorders the rows of queries and keys. It calls Mistral a Llama too, so there may be a window, and Mixtral, so there may be experts. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        PreNormStack stack = gguf.hasExperts()
                ? PreNormStack.of(SelfAttention::plain, MixtureOfExperts.swiGlu(gguf.experts(), ExpertRouter.SOFTMAX))
                : STACK;
        return gguf.rotate(gguf.sizes())
                .rotatingNeighbours()
                .windows(_ -> gguf.window())
                .architecture(stack::load);
    }
}
