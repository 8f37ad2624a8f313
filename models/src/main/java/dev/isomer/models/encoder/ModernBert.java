package dev.isomer.models.encoder;

import static dev.isomer.models.decoder.ConfigJson.FULL;
import static dev.isomer.models.decoder.ConfigJson.SLIDING;
import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.decoder.ConfigJson;
import dev.isomer.models.decoder.GatedMlp;
import dev.isomer.models.decoder.RopeJson;
import dev.isomer.models.decoder.Rotary;
import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.models.weights.TokenTable;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * ModernBERT: pre-norm blocks of attention with rotary positions, and a GeGLU. Most layers attend through a sliding window,
 * with rotary angles of their own.
 */
final class ModernBert extends EncoderFamily {
    private static final TensorNames NAMES = TensorNames.of("model.", "layers.")
            .with("token_embd", "embeddings.tok_embeddings")
            .with("token_embd_norm", "embeddings.norm")
            .with("attn_qkv", "attn.Wqkv")
            .with("attn_output", "attn.Wo")
            .with("ffn_norm", "mlp_norm")
            .with("ffn_up", "mlp.Wi")
            .with("ffn_down", "mlp.Wo")
            .with("output_norm", "final_norm")
            .withExactModule("cls", "head.dense")
            .withExactModule("cls.norm", "head.norm")
            .withExactModule("cls.output", "classifier");

    private static final Keys KEYS = new Keys(
            "hidden_size", "num_attention_heads", "intermediate_size", "num_hidden_layers", "hidden_activation");

    /**
     * How the layers attend.
     *
     * @param sliding tells the layers that have a window, and turn by {@code local}
     * @param radius the tokens on each side that a token sees there
     */
    record Layers(IntPredicate sliding, int radius, Rotary global, Rotary local) implements Network {
        @Override
        public Body build(EncoderConfig config, Parameters weights, int maxTokens) {
            return new Model(config, this, weights);
        }
    }

    ModernBert() {
        super("modernbert", NAMES);
    }

    @Override
    List<String> bodyModules() {
        return List.of("embeddings", "layers", "final_norm");
    }

    @Override
    EncoderConfig read(JsonObject json) {
        Activation activation = Activation.named(json, KEYS.activation(), Activation.GELU);
        float epsilon = (float) positive(json, "norm_eps", 1e-5);
        int window = json.has("local_attention") ? size(json, "local_attention") : 128;
        int period = json.has("global_attn_every_n_layers") ? size(json, "global_attn_every_n_layers") : 3;
        IntUnaryOperator windows = ConfigJson.windows(json, window, layer -> layer % period != 0);
        int dim = KEYS.rotaryDim(json);
        double theta = positive(json, "global_rope_theta", 160_000);
        // As in the makers' code, a base that is null means the global one.
        double localTheta =
                positive(json, "local_rope_theta", json.keys().contains("local_rope_theta") ? theta : 10_000);
        Layers layers = new Layers(
                layer -> windows.applyAsInt(layer) > 0,
                window / 2,
                RopeJson.forWholeTexts(json, RopeJson.ofLayerType(json, FULL, theta, dim)),
                RopeJson.forWholeTexts(json, RopeJson.ofLayerType(json, SLIDING, localTheta, dim)));
        boolean attention = json.bool("attention_bias", false);
        boolean feed = json.bool("mlp_bias", false);
        boolean norms = json.bool("norm_bias", false);
        boolean head = json.bool("classifier_bias", false);
        return KEYS.read(this, json, 0, activation, epsilon, layers).withBiases(module -> switch (module) {
            case "attn_qkv", "attn_output" -> attention;
            case "ffn_up", "ffn_down" -> feed;
            case "cls" -> head;
            case "cls.output" -> true;
            default -> norms;
        });
    }

    @Override
    List<String> headModules(EncoderTask task) {
        return List.of("cls", "cls.norm", "cls.output");
    }

    @Override
    Body withHead(EncoderTask task, Body body, EncoderConfig config, JsonObject json, Parameters weights) {
        String pooling = json.string("classifier_pooling", "cls");
        if (!pooling.equals("cls") && !pooling.equals("mean")) {
            throw json.unsupported("classifier_pooling", "is " + pooling + ", and only cls and mean are supported");
        }
        Activation activation = Activation.named(json, "classifier_activation", Activation.GELU);
        Projection dense = weights.projection("cls", config.hidden(), config.hidden());
        LayerNorm norm = norm(config, weights, "cls.norm");
        Projection output = weights.projection("cls.output", ModelSettings.labels(json), config.hidden());
        return (ops, texts) -> {
            Tensor x = body.encode(ops, texts);
            if (task == EncoderTask.SEQUENCE_CLASSIFICATION) {
                x = pooling.equals("mean") ? texts.mean(ops, x) : texts.first(ops, x);
            }
            return output.apply(ops, norm.apply(ops, activation.apply(ops, dense.apply(ops, x))));
        };
    }

    private static LayerNorm norm(EncoderConfig config, Parameters weights, String module) {
        int hidden = config.hidden();
        return config.biased().test(module)
                ? weights.layerNorm(module, hidden, config.epsilon())
                : new LayerNorm(
                        weights.gain(module, hidden), weights.keep(new float[hidden], hidden), config.epsilon());
    }

    private static final class Model implements Body {
        /** The first block has no norm of its own before attention, as it follows the embedding's. */
        private record Block(
                boolean sliding,
                @Nullable LayerNorm attentionNorm,
                RotaryAttention attention,
                LayerNorm feedNorm,
                GatedMlp feed) {}

        private final Layers layers;
        private final Activation activation;
        private final TokenTable words;
        private final LayerNorm norm;
        private final List<Block> blocks = new ArrayList<>();
        private final LayerNorm finalNorm;

        Model(EncoderConfig config, Layers layers, Parameters weights) {
            this.layers = layers;
            int hidden = config.hidden();
            activation = config.activation();
            words = weights.tokens("token_embd", config.vocabulary(), hidden);
            norm = norm(config, weights, "token_embd_norm");
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new Block(
                        layers.sliding().test(layer),
                        layer == 0 ? null : norm(config, own, "attn_norm"),
                        RotaryAttention.of(config, own),
                        norm(config, own, "ffn_norm"),
                        GatedMlp.fused(own, hidden, config.intermediate())));
            }
            finalNorm = norm(config, weights, "output_norm");
        }

        @Override
        public Tensor encode(Graph.Scope ops, PackedTexts texts) {
            Rotary.Angles global = layers.global().at(ops, texts.positions());
            Rotary.Angles local = layers.local().at(ops, texts.positions());
            SlidingWindow window = new SlidingWindow(ops, texts, layers.radius(), /* causal= */ false);
            Tensor x = norm.apply(ops, words.rows(ops, texts.ids()));
            for (int layer = 0; layer < blocks.size(); layer++) {
                Block block = blocks.get(layer);
                Graph.Scope own = ops.scope("layer" + layer);
                x = block.sliding() ? block(own, block, local, window, x) : block(own, block, global, texts, x);
            }
            return finalNorm.apply(ops, x);
        }

        private Tensor block(Graph.Scope ops, Block block, Rotary.Angles angles, Reach reach, Tensor input) {
            Tensor normed = block.attentionNorm() == null
                    ? input
                    : block.attentionNorm().apply(ops, input);
            Tensor x = ops.add(input, block.attention().apply(ops, normed, angles, reach));
            return ops.add(
                    x,
                    block.feed()
                            .apply(
                                    ops,
                                    gate -> activation.apply(ops, gate),
                                    block.feedNorm().apply(ops, x)));
        }
    }
}
