package dev.isomer.models.embedding;

import dev.isomer.runtime.json.JsonObject;

/** RoBERTa and XLM-RoBERTa: a BERT that counts positions from after its padding id. */
final class Roberta extends Bert {
    Roberta(String modelType) {
        super(modelType, NAMES.withPrefix("roberta."));
    }

    @Override
    int padding(JsonObject json) {
        return json.integer("pad_token_id", 1);
    }
}
