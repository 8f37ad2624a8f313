package dev.isomer.models.encoder;

import static dev.isomer.models.weights.ModelSettings.count;

import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** DeBERTa-v3, whose type is {@code deberta-v2}: a BERT that knows no positions, only distances, in its attention. */
final class Deberta extends Bert {
    private static final String ONLY_V3 =
            ", and only DeBERTa-v3's form is supported in safetensors. Use an ONNX export";

    Deberta() {
        super(
                "deberta-v2",
                NAMES.withPrefix("deberta.")
                        .withExactModule("cls", "pooler.dense")
                        .with("attn_q", "attention.self.query_proj")
                        .with("attn_k", "attention.self.key_proj")
                        .with("attn_v", "attention.self.value_proj")
                        .with("rel_embd", "encoder.rel_embeddings")
                        .with("rel_embd_norm", "encoder.LayerNorm"));
    }

    @Override
    int segments(JsonObject json) {
        return json.integer("type_vocab_size", 0) == 0 ? 0 : count(json, "type_vocab_size");
    }

    @Override
    float epsilon(JsonObject json) {
        return (float) json.number("layer_norm_eps", 1e-7);
    }

    @Override
    Activation headActivation(JsonObject json) {
        return Activation.named(json, "pooler_hidden_act", Activation.GELU);
    }

    @Override
    EncoderConfig read(JsonObject json) {
        requireV3(json);
        Activation activation = Activation.named(json, keys().activation(), Activation.GELU);
        return keys().read(
                        this,
                        json,
                        segments(json),
                        activation,
                        epsilon(json),
                        (config, weights, maxTokens) -> model(config, json, weights, maxTokens));
    }

    private static Body model(EncoderConfig config, JsonObject json, Parameters weights, int maxTokens) {
        // Some checkpoints have this table, and never use it.
        weights.ignore("position_embd.weight");
        DisentangledAttention distances = new DisentangledAttention(config, json, weights, maxTokens);
        return new Model(config, weights, null, (_, _) -> Attention.plain()) {
            @Override
            Attention forBlock(Ops ops, Attention options, Block block, PackedTexts texts, Tensor q, Tensor k) {
                return distances.options(ops, texts, block.query(), block.key(), q, k);
            }
        };
    }

    private static void requireV3(JsonObject json) {
        for (String key : List.of("relative_attention", "share_att_key")) {
            if (!json.bool(key, false)) {
                throw json.unsupported(key, "is not true" + ONLY_V3);
            }
        }
        if (json.bool("position_biased_input", true)) {
            throw json.unsupported("position_biased_input", "is not false" + ONLY_V3);
        } else if (json.integer("conv_kernel_size", 0) > 0) {
            throw json.unsupported("conv_kernel_size", "is set" + ONLY_V3);
        } else if (!words(json, "pos_att_type").equals(Set.of("c2p", "p2c"))) {
            throw json.unsupported("pos_att_type", "is not c2p and p2c" + ONLY_V3);
        } else if (!words(json, "norm_rel_ebd").contains("layer_norm")) {
            throw json.unsupported("norm_rel_ebd", "is not layer_norm" + ONLY_V3);
        }
    }

    /** Reads a list, or a string with bars between its words. */
    private static Set<String> words(JsonObject json, String key) {
        return Set.copyOf(
                json.get(key) instanceof List<?>
                        ? json.strings(key)
                        : List.of(json.string(key, "").toLowerCase(Locale.ROOT).split(" *\\| *")));
    }
}
