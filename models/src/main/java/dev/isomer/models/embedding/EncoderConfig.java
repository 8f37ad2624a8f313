package dev.isomer.models.embedding;

import dev.isomer.runtime.json.JsonObject;
import java.util.OptionalInt;

/**
 * The {@code config.json} of an encoder.
 *
 * @param padding the id after which positions are counted, or −1 if they count from 0
 */
record EncoderConfig(
        EncoderFamily family,
        int vocabulary,
        int positions,
        int padding,
        int segments,
        int hidden,
        int heads,
        int intermediate,
        int layers,
        Activation activation,
        float epsilon) {

    static EncoderConfig read(JsonObject json) {
        EncoderFamily family = EncoderFamily.of(json)
                .orElseThrow(() -> json.unsupported(
                        "model_type",
                        "is " + json.string("model_type") + ", and the encoders supported in safetensors are "
                                + EncoderFamily.names() + ". Others may run as an ONNX export"));
        if (!json.string("position_embedding_type", "absolute").equals("absolute")) {
            throw json.unsupported(
                    "position_embedding_type",
                    "is " + json.string("position_embedding_type") + ", and only absolute is supported");
        } else if (json.bool("is_decoder", false)) {
            throw json.unsupported("is_decoder", "is true, and an encoder's tokens must see each other");
        }
        boolean distilled = family == EncoderFamily.DISTILBERT;
        String headsKey = distilled ? "n_heads" : "num_attention_heads";
        int hidden = positive(json, distilled ? "dim" : "hidden_size");
        int heads = positive(json, headsKey);
        if (hidden % heads != 0) {
            throw json.invalid(headsKey, "is " + heads + ", which does not divide the hidden size, " + hidden);
        }
        return new EncoderConfig(
                family,
                positive(json, "vocab_size"),
                positive(json, "max_position_embeddings"),
                family.padding(json),
                distilled || family == EncoderFamily.MPNET
                        ? 0
                        : json.has("type_vocab_size") ? positive(json, "type_vocab_size") : 2,
                hidden,
                heads,
                positive(json, distilled ? "hidden_dim" : "intermediate_size"),
                positive(json, distilled ? "n_layers" : "num_hidden_layers"),
                Activation.named(json, distilled ? "activation" : "hidden_act", Activation.GELU),
                distilled ? 1e-12f : (float) json.number("layer_norm_eps", 1e-12));
    }

    /** Returns the tokens that a model of any family has positions for, if its settings say. */
    static OptionalInt mostTokens(JsonObject json) {
        String key = "max_position_embeddings";
        if (json.integer(key, -1) == -1) {
            return OptionalInt.empty();
        }
        int unused = firstPosition(json);
        if (unused < 0 || json.integer(key) <= unused) {
            throw json.invalid(key, "is " + json.integer(key) + ", which leaves no position for a token");
        }
        return OptionalInt.of(json.integer(key) - unused);
    }

    /** Returns the position of a text's first token, in a model of any family. */
    static int firstPosition(JsonObject json) {
        return EncoderFamily.of(json).map(family -> family.padding(json)).orElse(-1) + 1;
    }

    static int positive(JsonObject json, String key) {
        int value = json.integer(key);
        if (value < 1) {
            throw json.invalid(key, "must be at least 1, but is " + value);
        }
        return value;
    }

    /** Returns each token's row in the table of positions. Where there is a padding id, that token does not count. */
    int[] positions(int[] ids) {
        int[] rows = new int[ids.length];
        int last = padding;
        for (int i = 0; i < ids.length; i++) {
            rows[i] = ids[i] == padding ? padding : ++last;
        }
        return rows;
    }
}
