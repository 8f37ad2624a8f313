package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.ConfigJson.FULL;
import static dev.isomer.models.decoder.ConfigJson.SLIDING;
import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.requireValue;
import static dev.isomer.models.weights.ModelSettings.size;
import static java.util.Map.entry;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Gemma 3's text model: a norm before and after each half of a block, normed queries and keys, and a GeGLU. Most layers
 * attend through a sliding window, with rotary angles of their own.
 */
final class Gemma3 extends Family {
    private static final TensorNames NAMES = Llama.NAMES
            .with("post_attention_norm", "post_attention_layernorm")
            .with("ffn_norm", "pre_feedforward_layernorm")
            .with("post_ffw_norm", "post_feedforward_layernorm")
            .withGainsLessOne();

    /** The last of each so many layers sees all keys. */
    private static final int PERIOD = 6;

    /** A GGUF file does not give the query scale. It is the usual one but in the 27B model, which has so many layers. */
    private static final int LAYERS_OF_27B = 62;

    Gemma3() {
        super("gemma3_text", "Gemma3ForCausalLM", "gemma3", NAMES);
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("gemma3");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.ofEntries(
                entry("max_position_embeddings", 131_072),
                entry("vocab_size", 262_208),
                entry("num_attention_heads", 8),
                entry("num_key_value_heads", 4),
                entry("head_dim", 256),
                entry("query_pre_attn_scalar", 256),
                entry("sliding_window", 4096),
                entry("sliding_window_pattern", PERIOD),
                entry("tie_word_embeddings", true));
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "hidden_activation", "gelu_pytorch_tanh", "gelu_new");
        Config.Builder config = ConfigJson.sizes(json);
        return config.scale(Config.inverseRoot(positive(json, "query_pre_attn_scalar")))
                .biased(ConfigJson.attentionBiases(json))
                .windows(ConfigJson.windows(
                        json,
                        ConfigJson.window(json),
                        layer -> (layer + 1) % size(json, "sliding_window_pattern") != 0))
                .rotaries(rotaries(json, config.heads.dim()))
                .architecture(Model::new);
    }

    private static Rotary[] rotaries(JsonObject json, int dim) {
        Rotary full = RopeJson.ofLayerType(json, FULL, positive(json, "rope_theta", 1_000_000), dim);
        double localTheta = positive(json, "rope_local_base_freq", 10_000);
        return new Rotary[] {full, new RopeJson(json, RopeJson.byLayerType(json), SLIDING).rotary(localTheta, dim)};
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        Config.Builder config = gguf.sizes();
        int dim = config.heads.dim();
        RopeGguf rope = new RopeGguf(gguf);
        return config.scale(Config.inverseRoot(
                        config.layers == LAYERS_OF_27B ? Math.floorDiv(config.hidden, config.heads.queries()) : dim))
                .windows(gguf.alternatingWindows(PERIOD))
                .rotaries(rope.rotary(dim), rope.sliding(dim))
                .architecture(Model::new);
    }

    private static final class Model implements Architecture.Stack {
        private record Block(
                Tensor beforeAttention,
                SelfAttention attention,
                Tensor afterAttention,
                Tensor beforeFeed,
                GatedMlp feed,
                Tensor afterFeed) {}

        private final float epsilon;
        private final Weights embedding;
        private final Tensor embeddingScale;
        private final List<Block> blocks = new ArrayList<>();
        private final Tensor finalNorm;
        private final Weights head;

        Model(Config config, Parameters weights) {
            int hidden = config.hidden();
            epsilon = config.epsilon();
            embedding = weights.matrix("token_embd", config.vocabulary(), hidden);
            embeddingScale = Architecture.scalar(Math.sqrt(hidden));
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new Block(
                        own.gain("attn_norm", hidden),
                        SelfAttention.normingHeads(config, own, layer),
                        own.gain("post_attention_norm", hidden),
                        own.gain("ffn_norm", hidden),
                        GatedMlp.of(config, own),
                        own.gain("post_ffw_norm", hidden)));
            }
            finalNorm = weights.gain("output_norm", hidden);
            head = weights.matrix("output", config.vocabulary(), hidden);
        }

        @Override
        public Tensor hidden(Graph.Scope ops, Pass pass) {
            Tensor x = ops.multiply(ops.embedding(embedding, pass.ids()), embeddingScale);
            for (int layer = 0; layer < blocks.size(); layer++) {
                x = block(ops.scope("layer" + layer), pass, layer, x);
            }
            return ops.rmsNorm(x, finalNorm, epsilon);
        }

        @Override
        public Tensor logits(Graph.Scope ops, Pass pass) {
            return ops.linear(hidden(ops, pass), head);
        }

        private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
            Block block = blocks.get(layer);
            Tensor attended = block.attention().apply(ops, pass, ops.rmsNorm(input, block.beforeAttention(), epsilon));
            Tensor x = ops.add(pass.needed(layer, input), ops.rmsNorm(attended, block.afterAttention(), epsilon));

            Tensor normed = ops.rmsNorm(x, block.beforeFeed(), epsilon);
            return ops.add(x, ops.rmsNorm(block.feed().apply(ops, ops::geluTanh, normed), block.afterFeed(), epsilon));
        }
    }
}
