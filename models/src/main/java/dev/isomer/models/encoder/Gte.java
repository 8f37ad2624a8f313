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
import java.util.List;

/** gte v1.5 and gte-multilingual: a BERT with rotary positions and a GeGLU. Its makers' code calls it {@code new}. */
final class Gte extends Bert {
    private static final TensorNames NAMES = Bert.NAMES
            .with("attn_qkv", "attention.qkv_proj")
            .with("attn_output", "attention.o_proj")
            .with("attn_output_norm", "attn_ln")
            .with("ffn_up", "mlp.up_gate_proj")
            .with("ffn_down", "mlp.down_proj")
            .with("layer_output_norm", "mlp_ln");

    private final double usualTheta;

    /** The base of the rotation, where the settings give none, differs between the two types. */
    Gte(String modelType, double usualTheta) {
        super(modelType, NAMES);
        this.usualTheta = usualTheta;
    }

    @Override
    List<String> prefixes() {
        return List.of("new.", "gte.");
    }

    @Override
    int segments(JsonObject json) {
        int segments = json.integer("type_vocab_size", 1);
        return segments == 0 || segments == 1 ? segments : super.segments(json);
    }

    @Override
    EncoderConfig read(JsonObject json) {
        requireValue(json, "position_embedding_type", "rope");
        requireValue(json, "layer_norm_type", "layer_norm");
        refuseIfSet(json, "logn_attention_scale", "scaling scores by a text's length is not supported");
        if (!json.bool("pack_qkv", true)) {
            throw json.unsupported(
                    "pack_qkv", "is false, and only one projection to queries, keys and values is supported");
        }
        Rotary rotary = rotary(json, keys().rotaryDim(json));
        Network network = (config, weights, _) -> new RotaryBert(
                config, weights, (ops, texts) -> rotary.at(ops, texts.positions()), own -> feed(config, own));
        Activation activation = Activation.named(json, keys().activation(), Activation.GELU);
        return keys().read(this, json, segments(json), activation, epsilon(json), network)
                .withBiases(module -> !module.equals("ffn_up"));
    }

    /** Its NTK scaling holds for texts of every length: it multiplies the base, and then slows all pairs alike. */
    private Rotary rotary(JsonObject json, int dim) {
        RopeJson rope = RopeJson.of(json);
        double theta = positive(json, "rope_theta", usualTheta);
        if (!rope.kind().equals("ntk")) {
            return RopeJson.forWholeTexts(json, rope.rotary(theta, dim));
        }
        JsonObject scaling = rope.settings();
        refuseIfSet(scaling, "mixed_b", "mixed NTK scaling is not supported");
        double factor = Math.max(1, positive(scaling, "factor"));
        return Rotary.of(positive(scaling, "rope_theta", theta) * factor, dim)
                .slowed(_ -> StrictMath.pow(factor, 2.0 / dim));
    }

    /** The gate's rows come second. */
    private static GatedMlp feed(EncoderConfig config, Parameters weights) {
        GatedMlp stored = GatedMlp.fused(weights, config.hidden(), config.intermediate());
        return new GatedMlp(stored.up(), stored.gate(), stored.down());
    }
}
