package dev.isomer.models.encoder;

import dev.isomer.models.weights.ModelFamily;
import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Optional;

/** The encoders that can be loaded from safetensors. */
final class EncoderFamilies {
    private static final List<EncoderFamily> ALL = List.of(
            new Bert(),
            new DistilBert(),
            new Roberta("roberta"),
            new Roberta("xlm-roberta"),
            new Mpnet(),
            new Electra(),
            new Deberta(),
            new ModernBert(),
            new NomicBert(),
            new Gte("gte", 160_000),
            new Gte("new", 10_000),
            new LanguageEncoder("qwen3"),
            new LanguageEncoder("gemma3_text"));

    private EncoderFamilies() {}

    /** Returns the family that a {@code config.json} names, if it is one of these. */
    static Optional<EncoderFamily> find(JsonObject json) {
        return ModelFamily.find(ALL, EncoderFamily::modelType, json.get("model_type"));
    }

    /** Returns that family, or refuses. */
    static EncoderFamily of(JsonObject json) {
        return find(json)
                .orElseThrow(() -> json.unsupported(
                        "model_type",
                        "is " + json.string("model_type") + ", and the encoders supported in safetensors are "
                                + ModelFamily.listed(ALL, EncoderFamily::modelType)
                                + ". Others may run as an ONNX export"));
    }
}
