package dev.isomer.models.encoder;

import dev.isomer.models.weights.ModelFamily;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;

/**
 * A kind of encoder that can be loaded from safetensors. A subclass reads its settings and makes its ops. {@link
 * EncoderFamilies} lists them, and no other code asks which one it has.
 */
abstract class EncoderFamily extends ModelFamily {
    /** An encoder's weights, and the ops that use them. */
    interface Body {
        /** Returns a row for each token or, with a head that classifies texts, for each text. */
        Tensor encode(Graph.Scope ops, PackedTexts texts);
    }

    /** The prefix of the names is that of a model that was saved with a head for some task. Other models have none. */
    EncoderFamily(String modelType, TensorNames names) {
        super(modelType, names);
    }

    /** Returns the id after which positions are counted, or −1 if they count from 0. An ONNX export counts so too. */
    int padding(JsonObject json) {
        return -1;
    }

    /** Reads {@code config.json}, and refuses by name what would change the result and is not implemented. */
    abstract EncoderConfig read(JsonObject json);

    /** Takes the weights of a model for texts of up to {@code maxTokens}. */
    abstract Body build(EncoderConfig config, Parameters weights, int maxTokens);

    /** Returns the modules of the head that transformers gives the family for a task. The file's other heads are left out. */
    abstract List<String> headModules(Task task);

    /** Takes the weights of that head, and returns {@code body} with it. Its rows are the logits of the labels. */
    abstract Body withHead(Task task, Body body, EncoderConfig config, JsonObject json, Parameters weights);
}
