package dev.isomer.models.encoder;

import dev.isomer.runtime.json.JsonObject;

/** RoBERTa and XLM-RoBERTa: a BERT that counts positions from after its padding id. */
final class Roberta extends Bert {
    Roberta(String modelType) {
        super(modelType, withOwnPooler(NAMES).withPrefix("roberta."));
    }

    @Override
    int padding(JsonObject json) {
        return json.integer("pad_token_id", 1);
    }
}
