package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.MAX_LAYERS;
import static dev.isomer.models.weights.ModelSettings.epsilon;
import static dev.isomer.models.weights.ModelSettings.refuseIfSet;
import static dev.isomer.models.weights.ModelSettings.requireValue;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** GPT-2: learned positions, and pre-norm blocks of attention and a GELU network, with biases throughout. */
final class Gpt2 extends Family {
    private static final TensorNames NAMES = TensorNames.of("transformer.", "h.")
            .with("token_embd", "wte")
            .with("position_embd", "wpe")
            .with("attn_norm", "ln_1")
            .with("attn_qkv", "attn.c_attn")
            .with("attn_output", "attn.c_proj")
            .with("ffn_norm", "ln_2")
            .with("ffn_up", "mlp.c_fc")
            .with("ffn_down", "mlp.c_proj")
            .with("output_norm", "ln_f")
            .withTransposed(stored -> stored.contains(".c_"));

    private static final List<String> BIASED = List.of("attn_qkv", "attn_output", "ffn_up", "ffn_down");

    Gpt2() {
        super("gpt2", "GPT2LMHeadModel", "gpt2", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("n_positions", 1024, "layer_norm_epsilon", 1e-5);
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "activation_function", "gelu_new", "gelu_pytorch_tanh");
        refuseIfSet(json, "scale_attn_by_inverse_layer_idx", "a scale for each layer is not supported");
        refuseIfSet(json, "add_cross_attention", "cross-attention is not supported");
        int hidden = size(json, "n_embd");
        Config.Heads heads = Config.Heads.read(json, hidden, "n_head", "n_head", "head_dim");
        if (heads.queryWidth() != hidden) {
            throw json.invalid("n_head", "is " + heads.queries() + ", but its heads must fill n_embd, " + hidden);
        }
        return new Config.Builder(
                        size(json, "vocab_size"),
                        hidden,
                        json.has("n_inner") ? size(json, "n_inner") : 4 * hidden,
                        size(json, "n_positions"),
                        size(json, "n_layer", MAX_LAYERS),
                        heads)
                .epsilon(epsilon(json, "layer_norm_epsilon"))
                .scale(json.bool("scale_attn_weights", true) ? Config.inverseRoot(heads.dim()) : 1)
                .biased(BIASED)
                .tied(json.bool("tie_word_embeddings", true))
                .architecture(Model::new);
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        return gguf.sizes("attention.layer_norm_epsilon").biased(BIASED).architecture(Model::new);
    }

    private static final class Model implements Architecture {
        private record Block(
                LayerNorm attentionNorm,
                Projection qkv,
                Projection output,
                LayerNorm feedNorm,
                Projection up,
                Projection down) {}

        private final Config.Heads heads;
        private final Weights embedding;
        private final Weights positions;
        private final List<Block> blocks = new ArrayList<>();
        private final LayerNorm finalNorm;
        private final Weights head;

        Model(Config config, Parameters weights) {
            int hidden = config.hidden();
            float epsilon = config.epsilon();
            heads = config.heads();
            embedding = weights.matrix("token_embd", config.vocabulary(), hidden);
            positions = weights.matrix("position_embd", config.positions(), hidden);
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new Block(
                        own.layerNorm("attn_norm", hidden, epsilon),
                        own.projection("attn_qkv", heads.queryWidth() + 2 * heads.keyWidth(), hidden),
                        own.projection("attn_output", hidden, heads.queryWidth()),
                        own.layerNorm("ffn_norm", hidden, epsilon),
                        own.projection("ffn_up", config.intermediate(), hidden),
                        own.projection("ffn_down", hidden, config.intermediate())));
            }
            finalNorm = weights.layerNorm("output_norm", hidden, epsilon);
            head = weights.matrix("output", config.vocabulary(), hidden);
        }

        @Override
        public Tensor logits(Graph.Scope ops, Pass pass) {
            Tensor x = ops.add(ops.embedding(embedding, pass.ids()), ops.embedding(positions, pass.positions()));
            for (int layer = 0; layer < blocks.size(); layer++) {
                x = block(ops.scope("layer" + layer), pass, layer, x);
            }
            return ops.linear(finalNorm.apply(ops, x), head);
        }

        private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
            Block block = blocks.get(layer);
            Tensor qkv =
                    heads.split(block.qkv().apply(ops, block.attentionNorm().apply(ops, input)));
            Tensor q = qkv.slice(1, 0, heads.queries());
            Tensor k = qkv.slice(1, heads.queries(), heads.queries() + heads.keys());
            Tensor v = qkv.slice(1, heads.queries() + heads.keys(), qkv.shape(1));
            Tensor x = ops.add(pass.needed(layer, input), block.output().apply(ops, pass.attend(ops, layer, q, k, v)));

            Tensor inner = ops.geluTanh(block.up().apply(ops, block.feedNorm().apply(ops, x)));
            return ops.add(x, block.down().apply(ops, inner));
        }
    }
}
