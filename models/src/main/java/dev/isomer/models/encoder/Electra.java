package dev.isomer.models.encoder;

import dev.isomer.runtime.json.JsonObject;

/** ELECTRA's discriminator: a BERT with RoBERTa's head for texts, and GELU in it. */
final class Electra extends Bert {
    private static final int USUAL_EMBEDDING = 128;

    Electra() {
        super("electra", withOwnPooler(NAMES).withPrefix("electra."));
    }

    @Override
    EncoderConfig read(JsonObject json) {
        EncoderConfig config = super.read(json);
        if (json.integer("embedding_size", USUAL_EMBEDDING) != config.hidden()) {
            throw json.unsupported(
                    "embedding_size", "is not the hidden size, and such a model runs only as an ONNX export");
        }
        return config;
    }

    @Override
    Activation headActivation(JsonObject json) {
        return Activation.GELU;
    }
}
