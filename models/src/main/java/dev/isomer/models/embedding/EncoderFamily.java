package dev.isomer.models.embedding;

import dev.isomer.runtime.json.JsonObject;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Collectors;

/** The encoders that can be loaded from safetensors, and what transformers calls their layers' weights. */
enum EncoderFamily {
    BERT("bert", "bert."),
    DISTILBERT("distilbert", "distilbert."),
    ROBERTA("roberta", "roberta."),
    XLM_ROBERTA("xlm-roberta", "roberta."),
    MPNET("mpnet", "mpnet.");

    /** The names within a layer, whose own name is {@code layer} and its number. */
    record Names(
            String layer,
            String query,
            String key,
            String value,
            String output,
            String attentionNorm,
            String up,
            String down,
            String feedNorm) {}

    private final String modelType;

    /** What the names start with in a model that was saved with a head for some task. */
    final String prefix;

    EncoderFamily(String modelType, String prefix) {
        this.modelType = modelType;
        this.prefix = prefix;
    }

    static Optional<EncoderFamily> of(JsonObject config) {
        return Arrays.stream(values())
                .filter(family -> family.modelType.equals(config.get("model_type")))
                .findFirst();
    }

    static String names() {
        return Arrays.stream(values()).map(family -> family.modelType).collect(Collectors.joining(", "));
    }

    /** Returns the id after which positions are counted, or −1 if they count from 0. */
    int padding(JsonObject config) {
        return switch (this) {
            case BERT, DISTILBERT -> -1;
            case ROBERTA, XLM_ROBERTA -> config.integer("pad_token_id", 1);
            case MPNET -> 1;
        };
    }

    Names layerNames() {
        return switch (this) {
            case BERT, ROBERTA, XLM_ROBERTA ->
                new Names(
                        "encoder.layer.",
                        "attention.self.query",
                        "attention.self.key",
                        "attention.self.value",
                        "attention.output.dense",
                        "attention.output.LayerNorm",
                        "intermediate.dense",
                        "output.dense",
                        "output.LayerNorm");
            case DISTILBERT ->
                new Names(
                        "transformer.layer.",
                        "attention.q_lin",
                        "attention.k_lin",
                        "attention.v_lin",
                        "attention.out_lin",
                        "sa_layer_norm",
                        "ffn.lin1",
                        "ffn.lin2",
                        "output_layer_norm");
            case MPNET ->
                new Names(
                        "encoder.layer.",
                        "attention.attn.q",
                        "attention.attn.k",
                        "attention.attn.v",
                        "attention.attn.o",
                        "attention.LayerNorm",
                        "intermediate.dense",
                        "output.dense",
                        "output.LayerNorm");
        };
    }
}
