package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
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
                .architecture(Model::new);
    }

    /** Reads all but the windows and attention's biases, in which Llama's relatives differ. */
    static Config.Builder sizesAndRotation(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        return RopeJson.rotate(ConfigJson.sizes(json), json);
    }

    /** llama.cpp's converter reorders the rows of queries and keys. It calls Mistral a Llama too, so there may be a window. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        return gguf.rotate(gguf.sizes())
                .rotatingNeighbours()
                .windows(_ -> gguf.window())
                .architecture(Model::new);
    }

    static final class Model implements Architecture {
        private record Block(Tensor attentionNorm, SelfAttention attention, Tensor feedNorm, GatedMlp feed) {}

        private final float epsilon;
        private final Weights embedding;
        private final List<Block> blocks = new ArrayList<>();
        private final Tensor finalNorm;
        private final Weights head;

        Model(Config config, Parameters weights) {
            this(config, weights, /* normsHeads= */ false);
        }

        Model(Config config, Parameters weights, boolean normsHeads) {
            int hidden = config.hidden();
            epsilon = config.epsilon();
            embedding = weights.matrix("token_embd", config.vocabulary(), hidden);
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new Block(
                        own.gain("attn_norm", hidden),
                        new SelfAttention(config, own, layer, normsHeads),
                        own.gain("ffn_norm", hidden),
                        GatedMlp.of(config, own)));
            }
            finalNorm = weights.gain("output_norm", hidden);
            head = weights.matrix("output", config.vocabulary(), hidden);
        }

        @Override
        public Tensor logits(Graph.Scope ops, Pass pass) {
            Tensor x = ops.embedding(embedding, pass.ids());
            for (int layer = 0; layer < blocks.size(); layer++) {
                x = block(ops.scope("layer" + layer), pass, layer, x);
            }
            return ops.linear(ops.rmsNorm(x, finalNorm, epsilon), head);
        }

        private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
            Block block = blocks.get(layer);
            Tensor attended = block.attention().apply(ops, pass, ops.rmsNorm(input, block.attentionNorm(), epsilon));
            Tensor x = ops.add(pass.needed(layer, input), attended);

            Tensor normed = ops.rmsNorm(x, block.feedNorm(), epsilon);
            return ops.add(x, block.feed().apply(ops, ops::silu, normed));
        }
    }
}
