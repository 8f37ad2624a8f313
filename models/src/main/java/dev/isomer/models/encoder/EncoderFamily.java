package dev.isomer.models.encoder;

import static dev.isomer.models.weights.ModelSettings.count;

import dev.isomer.models.weights.ModelFamily;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.Predicate;

/**
 * A kind of encoder that can be loaded from safetensors. A subclass reads its settings and makes its ops. {@link
 * EncoderFamilies} lists them, and no other code asks which one it has.
 */
abstract class EncoderFamily extends ModelFamily {
    /** An encoder's weights, and the ops that use them. */
    interface Body {
        /** Returns a row for each token or, with a head that classifies texts, for each text. */
        Tensor encode(Graph.Scope ops, PackedTexts texts);

        /** Returns the {@link PackedTexts#firstPadded} rows. A body may leave out the work that only the other rows need. */
        default Tensor encodeFirst(Graph.Scope ops, PackedTexts texts) {
            return texts.firstPadded(ops, encode(ops, texts));
        }
    }

    /** What takes a model's weights. It holds the settings that only its family has. */
    interface Network {
        /** Returns the body for texts of up to {@code maxTokens}. */
        Body build(EncoderConfig config, Parameters weights, int maxTokens);
    }

    /** What {@code config.json} calls the sizes and the activation. */
    record Keys(String hidden, String heads, String intermediate, String layers, String activation) {
        /** Reads the sizes of a model whose projections all have a bias. */
        EncoderConfig read(
                EncoderFamily family,
                JsonObject json,
                int segments,
                Activation function,
                float epsilon,
                Network network) {
            return new EncoderConfig(
                    family,
                    count(json, "vocab_size"),
                    count(json, family.positionsKey(json)),
                    family.padding(json),
                    segments,
                    dim(json) * count(json, heads),
                    count(json, heads),
                    count(json, intermediate),
                    count(json, layers),
                    function,
                    epsilon,
                    _ -> true,
                    network);
        }

        private int dim(JsonObject json) {
            int width = count(json, hidden);
            if (width % count(json, heads) != 0) {
                throw json.invalid(
                        heads, "is " + count(json, heads) + ", which does not divide the hidden size, " + width);
            }
            return width / count(json, heads);
        }

        /** Returns the length of a head that is turned in pairs. */
        int rotaryDim(JsonObject json) {
            int dim = dim(json);
            if (dim % 2 != 0 || dim > MAX_HEAD) {
                throw json.invalid(
                        heads, "leaves heads of " + dim + " elements, which must be even and at most " + MAX_HEAD);
            }
            return dim;
        }
    }

    static final String POSITIONS = "max_position_embeddings";

    private static final int MAX_HEAD = 1 << 12;

    /** The prefix of the names is that of a model that was saved with a head for some task. Other models have none. */
    EncoderFamily(String modelType, TensorNames names) {
        super(modelType, names);
    }

    /** Returns what the names start with in a model that was saved with a head. */
    List<String> prefixes() {
        return List.of(names().prefix());
    }

    /** Returns the outermost modules of the encoder itself, after the prefix. The file's others are heads. */
    List<String> bodyModules() {
        return List.of("embeddings", "encoder", "transformer");
    }

    /** Returns where safetensors that have the {@code stored} names keep what a task needs. */
    TensorNames names(Predicate<String> stored, JsonObject json, EncoderTask task) {
        return prefixes().stream()
                .map(names()::withPrefix)
                .filter(each -> stored.test(each.stored("token_embd.weight")))
                .findFirst()
                .orElse(names().withPrefix(""));
    }

    /** Returns the key of the model's number of positions. */
    String positionsKey(JsonObject json) {
        return POSITIONS;
    }

    /** Returns the id after which positions are counted, or −1 if they count from 0. An ONNX export counts so too. */
    int padding(JsonObject json) {
        return -1;
    }

    /** Reads {@code config.json}, and refuses by name what would change the result and is not implemented. */
    abstract EncoderConfig read(JsonObject json);

    /** Returns the modules of the head that transformers gives the family for a task. The file's other heads are left out. */
    abstract List<String> headModules(EncoderTask task);

    /** Takes the weights of that head, and returns {@code body} with it. Its rows are the logits of the labels. */
    abstract Body withHead(EncoderTask task, Body body, EncoderConfig config, JsonObject json, Parameters weights);
}
