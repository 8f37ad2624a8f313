package dev.isomer.models.encoder;

import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.refuseIfSet;
import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.models.decoder.GatedMlp;
import dev.isomer.models.decoder.RopeJson;
import dev.isomer.models.decoder.Rotary;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** nomic-embed-text: a BERT with rotary positions and a SwiGLU. Its settings have the keys of GPT-2, those of BERT, or both. */
final class NomicBert extends Bert {
    private static final TensorNames NAMES = withEmbeddings(TensorNames.of("nomic_bert.", "encoder.layers."))
            .with("token_embd_norm", "emb_ln")
            .with("attn_qkv", "attn.Wqkv")
            .with("attn_output", "attn.out_proj")
            .with("attn_output_norm", "norm1")
            .with("ffn_up", "mlp.fc11")
            .with("ffn_gate", "mlp.fc12")
            .with("ffn_down", "mlp.fc2")
            .with("layer_output_norm", "norm2")
            .with("cls", "pooler.dense");

    private static final Keys OLDER_KEYS = new Keys("n_embd", "n_head", "n_inner", "n_layer", "activation_function");

    /** Settings of the makers' code that would change the result, each with why it is refused. */
    private static final List<Map.Entry<String, String>> REFUSED = List.of(
            Map.entry("prenorm", "only a norm after each half of a block is supported"),
            Map.entry("parallel_block", "only attention before the MLP is supported"),
            Map.entry("use_rms_norm", "only layer norms are supported"),
            Map.entry("causal", "an encoder's tokens must see each other"),
            Map.entry("rotary_emb_interleaved", "only rotary pairs from the two halves are supported"),
            Map.entry("rotary_emb_scale_base", "xPos is not supported"),
            Map.entry("rotary_head_dim", "only rotation by a token's position is supported"));

    /**
     * Dynamic NTK scaling: in a text that is longer than the model was {@code trained} for, the base grows with that text's own length.
     *
     * @param factor 0 for no scaling
     */
    record Rotation(Rotary rotary, float factor, float trained) implements Network {
        @Override
        public Body build(EncoderConfig config, Parameters weights, int maxTokens) {
            return new RotaryBert(
                    config, weights, this::angles, own -> GatedMlp.of(own, config.hidden(), config.intermediate()));
        }

        private Rotary.Angles angles(Ops ops, PackedTexts texts) {
            if (factor == 0) {
                return rotary.at(ops, texts.positions());
            }
            Tensor stretch = ops.map(
                    "stretch",
                    List.of(texts.lengths().unsqueeze(1, 2)),
                    v -> v.get(0)
                            .toFloat()
                            .div(trained)
                            .max(1f)
                            .sub(1f)
                            .mul(factor)
                            .add(1f));
            // The fastest pair keeps its speed, and the slowest slows by the whole stretch.
            Tensor share = ops.map(
                    "share",
                    List.of(ops.arange(Dim.of(rotary.pairs()))),
                    v -> v.get(0).toFloat().div((float) Math.max(1, rotary.pairs() - 1)));
            Tensor speeds = ops.divide(rotary.frequencies(), ops.power(stretch, share));
            return rotary.at(ops, texts.positions(), ops.gather(speeds, texts.owners(ops), 0));
        }
    }

    NomicBert() {
        super("nomic_bert", NAMES);
    }

    @Override
    List<String> prefixes() {
        return List.of("nomic_bert.", "bert.");
    }

    @Override
    List<String> bodyModules() {
        return List.of("embeddings", "emb_ln", "encoder");
    }

    /** Where both are given, {@code max_position_embeddings} is only the length that it was trained for. */
    @Override
    String positionsKey(JsonObject json) {
        return json.has("n_positions") ? "n_positions" : super.positionsKey(json);
    }

    @Override
    EncoderConfig read(JsonObject json) {
        if (json.integer("moe_every_n_layers", 0) > 0) {
            throw json.unsupported("moe_every_n_layers", "is set, and nomic's mixture of experts is not supported");
        } else if (json.number("rotary_emb_fraction", 1) != 1) {
            throw json.unsupported("rotary_emb_fraction", "is not 1, and only rotating whole heads is supported");
        }
        REFUSED.forEach(refused -> refuseIfSet(json, refused.getKey(), refused.getValue()));
        requireValue(json, OLDER_KEYS.activation(), "swiglu");
        boolean older = json.has(OLDER_KEYS.hidden());
        Keys keys = older ? OLDER_KEYS : keys();
        Activation activation = older ? Activation.SILU : Activation.named(json, keys.activation(), Activation.SILU);
        float epsilon = (float) positive(json, "layer_norm_epsilon", epsilon(json));
        boolean attention = json.bool("qkv_proj_bias", false);
        boolean inner = json.bool("mlp_fc1_bias", false);
        boolean outer = json.bool("mlp_fc2_bias", false);
        return keys.read(this, json, segments(json), activation, epsilon, rotation(json, keys.rotaryDim(json)))
                .withBiases(module -> switch (module) {
                    case "attn_qkv", "attn_output" -> attention;
                    case "ffn_gate", "ffn_up" -> inner;
                    case "ffn_down" -> outer;
                    default -> true;
                });
    }

    /** The settings that transformers reads outrank those of the makers' code. */
    private static Rotation rotation(JsonObject json, int dim) {
        RopeJson rope = RopeJson.of(json);
        double theta = positive(json, "rope_theta", positive(json, "rotary_emb_base", 1000));
        Rotary rotary = RopeJson.forWholeTexts(json, rope.rotary(theta, dim));
        if (rope.kind().equals("dynamic")) {
            return new Rotation(rotary, (float) positive(rope.settings(), "factor"), (float)
                    positive(json, "max_position_embeddings", 2048));
        }
        double factor = json.has("rope_parameters") ? 0 : positive(json, "rotary_scaling_factor", 0);
        return new Rotation(rotary, (float) factor, (float) positive(json, "max_trained_positions", 2048));
    }
}
