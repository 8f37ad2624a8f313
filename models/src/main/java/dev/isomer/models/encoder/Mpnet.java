package dev.isomer.models.encoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Attention;

/** MPNet: a BERT without segments, which counts positions as RoBERTa does, and adds a bias to each score for the distance. */
final class Mpnet extends Bert {
    Mpnet() {
        super(
                "mpnet",
                withOwnPooler(NAMES)
                        .withPrefix("mpnet.")
                        .with("attn_rel_b", "encoder.relative_attention_bias")
                        .with("attn_q", "attention.attn.q")
                        .with("attn_k", "attention.attn.k")
                        .with("attn_v", "attention.attn.v")
                        .with("attn_output", "attention.attn.o")
                        .with("attn_output_norm", "attention.LayerNorm"));
    }

    @Override
    int padding(JsonObject json) {
        return 1;
    }

    @Override
    int segments(JsonObject json) {
        return 0;
    }

    @Override
    Body build(EncoderConfig config, Parameters weights, int maxTokens) {
        DistanceBias distances = new DistanceBias(weights, config.heads(), maxTokens);
        return new Model(config, weights, (ops, longest) -> Attention.plain().withMask(distances.among(ops, longest)));
    }
}
