package dev.isomer.models.encoder;

import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Refuses encoders that were trained to give scores. Their tokens' vectors can be pooled, but do not compare texts. */
public final class WrongJob {
    private static final String RERANKER = "a reranker, or a classifier with one score";
    private static final String CLASSIFIER = "a classifier";
    private static final String ANSWERER = "a question-answering model";

    private WrongJob() {}

    /** Goes by the class that transformers names in {@code config.json}. */
    public static void refuseByConfig(String model, JsonObject config) {
        for (String name : config.has("architectures") ? config.strings("architectures") : List.<String>of()) {
            String evidence = "its architecture is " + name;
            if (name.endsWith("ForSequenceClassification")) {
                throw refusal(model, EncoderConfig.labels(config) == 1 ? RERANKER : CLASSIFIER, evidence);
            } else if (name.endsWith("ForTokenClassification") || name.endsWith("ForMultipleChoice")) {
                throw refusal(model, CLASSIFIER, evidence);
            } else if (name.endsWith("ForQuestionAnswering")) {
                throw refusal(model, ANSWERER, evidence);
            }
        }
    }

    /** Goes by {@code config_sentence_transformers.json}. */
    static void refuseCrossEncoder(String model, JsonObject settings) {
        if (settings.string("model_type", "").equals("CrossEncoder")) {
            throw refusal(model, "a reranker", "sentence-transformers saved it as a CrossEncoder");
        }
    }

    /** Goes by the names that transformers gives to the weights of a last layer. */
    static void refuseByWeights(String model, Set<String> tensors) {
        for (String name : tensors) {
            if (name.startsWith("classifier.")) {
                throw refusal(model, "a classifier or a reranker", "it has the weights " + name);
            } else if (name.startsWith("qa_outputs.")) {
                throw refusal(model, ANSWERER, "it has the weights " + name);
            }
        }
    }

    /** Goes by the names that exporters give to scores. */
    static void refuseByOutputs(String model, List<ValueInfo> outputs) {
        for (ValueInfo output : outputs) {
            List<String> shape = Objects.requireNonNullElse(output.shape(), List.of());
            String evidence = "its output is " + output;
            if (output.name().equals("start_logits")) {
                throw refusal(model, ANSWERER, evidence);
            } else if (output.name().equals("logits") && shape.size() == 3) {
                throw refusal(model, "a classifier of tokens or a language model", evidence);
            } else if (output.name().equals("logits")) {
                throw refusal(
                        model, shape.size() == 2 && shape.getLast().equals("1") ? RERANKER : CLASSIFIER, evidence);
            }
        }
    }

    private static IsomerException refusal(String model, String kind, String evidence) {
        return new IsomerException(
                Reason.UNSUPPORTED,
                model + " is " + kind + ", not an embedding model: " + evidence
                        + ". It gives scores, and no vectors to compare.");
    }
}
