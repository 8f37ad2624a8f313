package dev.isomer.models.decoder;

import dev.isomer.models.weights.ModelFamily;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A kind of language model. A subclass reads its settings from either kind of file, and gives them its {@link Architecture}.
 * {@link Families} lists them, and no other code asks which one it has.
 */
abstract class Family extends ModelFamily {
    /** The class in transformers that generates text with it. */
    final String generator;

    /** Its {@code general.architecture} in a GGUF file. */
    final String ggufName;

    Family(String modelType, String generator, String ggufName, TensorNames names) {
        super(modelType, names);
        this.generator = generator;
        this.ggufName = ggufName;
    }

    /** Returns the {@code model_type} of a model that holds this one beside an image encoder, with its settings in {@code text_config}. */
    Optional<String> multimodalType() {
        return Optional.empty();
    }

    /** Returns each {@code quant_method} of a {@code quantization_config} whose weights it can read. */
    Set<String> quantMethods() {
        return Set.of();
    }

    /** Returns what transformers takes for a key that {@code config.json} leaves out. A key that is null stays so. */
    abstract Map<String, Object> defaults();

    /** Reads {@code config.json}, and refuses by name what would change the result and is not implemented. */
    abstract Config.Builder read(JsonObject json);

    /** Reads a GGUF file's settings. One that it has not asked for is then refused, unless it is known to have no effect. */
    abstract Config.Builder read(GgufConfig gguf);
}
