package dev.isomer.models.encoder;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;

/** DistilBERT: a BERT without segments, under other names. */
final class DistilBert extends Bert {
    DistilBert() {
        super(
                "distilbert",
                withEmbeddings(TensorNames.of("distilbert.", "transformer.layer."))
                        .withExactModule("cls", "pre_classifier")
                        .with("attn_q", "attention.q_lin")
                        .with("attn_k", "attention.k_lin")
                        .with("attn_v", "attention.v_lin")
                        .with("attn_output", "attention.out_lin")
                        .with("attn_output_norm", "sa_layer_norm")
                        .with("ffn_up", "ffn.lin1")
                        .with("ffn_down", "ffn.lin2")
                        .with("layer_output_norm", "output_layer_norm"));
    }

    @Override
    Keys keys() {
        return new Keys("dim", "n_heads", "hidden_dim", "n_layers", "activation");
    }

    @Override
    Activation headActivation(JsonObject json) {
        return Activation.RELU;
    }

    @Override
    int segments(JsonObject json) {
        return 0;
    }

    @Override
    float epsilon(JsonObject json) {
        return 1e-12f;
    }
}
