package dev.isomer.models.detection;

import static dev.isomer.models.saved.ModelKind.CLASSIFICATION;
import static dev.isomer.models.saved.ModelKind.EMBEDDING;
import static dev.isomer.models.saved.ModelKind.LANGUAGE;
import static dev.isomer.models.saved.ModelKind.RERANKING;
import static dev.isomer.models.saved.ModelKind.TRANSCRIPTION;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** The signs of what a model is for. A result is empty where the files do not tell. */
public final class Purposes {
    private static final String MODULES = "modules.json";
    private static final String SETTINGS = "config_sentence_transformers.json";

    /** The types of model that are never decoders. */
    private static final Pattern ENCODER = Pattern.compile(".*bert.*|mpnet|electra|model2vec");

    /** llama.cpp's {@code pooling_type} for a model that gives a score. */
    private static final int RANK_POOLING = 4;

    private Purposes() {}

    /** Goes by a folder's small files: those of sentence-transformers first, as an embedder may have any architecture. */
    public static Optional<Purpose> ofFolder(ModelFiles folder, JsonObject config) {
        // The list of files asks the hub for nothing more, and is in no doubt offline.
        if (!folder.names("").contains(MODULES)) {
            return ofConfig(config);
        }
        return ofCrossEncoder(folder)
                .or(() -> listsEmbedding(folder)
                        ? Optional.of(Purpose.of("its " + MODULES + " makes a vector of each text", EMBEDDING))
                        : ofConfig(config));
    }

    /** Goes by the settings beside a {@code modules.json}. A CrossEncoder with several labels is a classifier. */
    public static Optional<Purpose> ofCrossEncoder(ModelFiles folder) {
        return folder.find(SETTINGS)
                .filter(file -> folder.readObject(file).string("model_type", "").equals("CrossEncoder"))
                .map(_ -> folder.find("config.json")
                        .flatMap(file -> ofConfig(folder.readObject(file)))
                        .filter(purpose -> purpose.kinds().equals(List.of(CLASSIFICATION)))
                        .orElse(Purpose.of("sentence-transformers saved it as a CrossEncoder", RERANKING)));
    }

    private static boolean listsEmbedding(ModelFiles folder) {
        Path file = folder.require(MODULES);
        return Json.parse(folder.read(file), file.toString()) instanceof List<?> modules
                && modules.stream()
                        .anyMatch(module -> module instanceof Map<?, ?> keys
                                && keys.get("type") instanceof String type
                                && (type.endsWith(".Pooling") || type.endsWith(".StaticEmbedding")));
    }

    /** Goes by the class that transformers names in {@code config.json}. */
    public static Optional<Purpose> ofConfig(JsonObject config) {
        String type = config.string("model_type", "");
        if (type.equals("whisper")) {
            return Optional.of(Purpose.of("its model_type is " + type, TRANSCRIPTION));
        }
        for (String name : config.has("architectures") ? config.strings("architectures") : List.<String>of()) {
            String evidence = "its architecture is " + name;
            if (name.endsWith("ForSequenceClassification")) {
                return Optional.of(ofLabels(config, evidence));
            } else if (name.endsWith("ForTokenClassification") || name.endsWith("ForMultipleChoice")) {
                return Optional.of(Purpose.of(evidence, CLASSIFICATION));
            } else if (name.endsWith("ForQuestionAnswering")) {
                return Optional.of(answerer(evidence));
            } else if (name.endsWith("ForCTC")) {
                return Optional.of(new Purpose(List.of(), "a model with CTC", evidence));
            } else if (name.equals("Qwen3ForCausalLM")) {
                // Nothing in Qwen3-Reranker's first files tells it from the model that it was trained from.
                return Optional.of(new Purpose(List.of(LANGUAGE, RERANKING), LANGUAGE.toString(), evidence));
            } else if (name.endsWith("ForCausalLM") || name.endsWith("LMHeadModel")) {
                return Optional.of(Purpose.of(evidence, LANGUAGE));
            } else if (name.endsWith("ForMaskedLM") || ENCODER.matcher(type).matches()) {
                return Optional.of(Purpose.of(evidence + ", which scores no labels", EMBEDDING));
            }
        }
        return ENCODER.matcher(type).matches()
                ? Optional.of(new Purpose(
                        List.of(EMBEDDING, RERANKING, CLASSIFICATION), "an encoder", "its model_type is " + type))
                : Optional.empty();
    }

    /** One score is a relevance, unless the settings say what else it measures. */
    private static Purpose ofLabels(JsonObject config, String evidence) {
        int labels = ModelSettings.labels(config);
        if (labels != 1) {
            return Purpose.of(evidence + ", with " + labels + " labels", CLASSIFICATION);
        }
        boolean named =
                config.has("id2label") && !config.object("id2label").asMap().containsValue("LABEL_0");
        return new Purpose(
                named || config.has("problem_type") ? List.of(RERANKING, CLASSIFICATION) : List.of(RERANKING),
                RERANKING.toString(),
                evidence + ", with one score");
    }

    /** Goes by a GGUF file's metadata, and takes a model with no sign of an encoder for a language model. */
    public static Purpose ofGgufOrLanguage(JsonObject metadata) {
        return ofGguf(metadata)
                .orElse(Purpose.of(
                        "its architecture is " + metadata.string("general.architecture", "unknown")
                                + ", with no pooling",
                        LANGUAGE));
    }

    /** Goes by a GGUF file's metadata. */
    public static Optional<Purpose> ofGguf(JsonObject metadata) {
        String architecture = metadata.string("general.architecture", "");
        String key = architecture + ".pooling_type";
        int pooling = metadata.integer(key, 0);
        if (metadata.has(architecture + ".classifier.output_labels")) {
            return Optional.of(Purpose.of("it has labels to score", RERANKING));
        } else if (pooling > 0) {
            return Optional.of(
                    Purpose.of("its " + key + " is " + pooling, pooling == RANK_POOLING ? RERANKING : EMBEDDING));
        }
        return ENCODER.matcher(architecture).matches()
                ? Optional.of(Purpose.of("its architecture is " + architecture, EMBEDDING))
                : Optional.empty();
    }

    /** Goes by the names that transformers gives to the weights of a last layer. */
    public static Purpose ofWeights(Set<String> tensors) {
        for (String name : tensors) {
            if (name.startsWith("classifier.") || name.startsWith("score.")) {
                return Purpose.of("it has the weights " + name, CLASSIFICATION, RERANKING);
            } else if (name.startsWith("qa_outputs.")) {
                return answerer("it has the weights " + name);
            }
        }
        return Purpose.of("it has no weights that score labels", EMBEDDING);
    }

    /** Goes by the names that exporters give to outputs. */
    public static Purpose ofOutputs(List<ValueInfo> outputs) {
        for (ValueInfo output : outputs) {
            List<String> shape = Objects.requireNonNullElse(output.shape(), List.of());
            String evidence = "its output is " + output;
            if (output.name().equals("start_logits")) {
                return answerer(evidence);
            } else if (output.name().equals("logits") && shape.size() == 3) {
                return new Purpose(List.of(CLASSIFICATION), "a classifier of tokens or a language model", evidence);
            } else if (output.name().equals("logits")
                    && (shape.size() != 2 || !shape.getLast().matches("[0-9]+"))) {
                return Purpose.of(evidence, CLASSIFICATION, RERANKING);
            } else if (output.name().equals("logits")) {
                return shape.getLast().equals("1")
                        ? Purpose.of(evidence, RERANKING, CLASSIFICATION)
                        : Purpose.of(evidence, CLASSIFICATION);
            }
        }
        return Purpose.of("it has no output logits, only " + outputs, EMBEDDING);
    }

    private static Purpose answerer(String evidence) {
        return new Purpose(List.of(), "a question-answering model", evidence);
    }
}
