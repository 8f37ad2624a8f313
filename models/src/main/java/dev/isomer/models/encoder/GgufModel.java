package dev.isomer.models.encoder;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.detection.Purpose;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.text.tokenizer.GgufTokenizer;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * An encoder in a GGUF file. It states the model as the small files of a sentence-transformers folder, so that every job reads it
 * as it reads any other.
 */
final class GgufModel implements AutoCloseable {
    private static final String EMBEDDING = "token_embd.weight";
    private static final String HEAD = "output.weight";
    private static final String SCORE = "cls.output";

    /** The layers that follow pooling, in order, as llama.cpp and then as Ollama names them. */
    private static final List<String> DENSE = List.of("dense_2", "dense_3", "dense.0", "dense.1");

    private final Gguf file;
    private final GgufSettings settings;
    private final SavedTensors saved;
    private final List<String> dense;

    private GgufModel(Gguf file, SavedTensors saved) {
        this.file = file;
        this.saved = saved;
        settings = new GgufSettings(file);
        dense = DENSE.stream().filter(module -> file.has(module + ".weight")).toList();
    }

    /** Opens the file, or what a saved model holds of it. What the header alone shows is refused before a download. */
    static GgufModel open(ModelFiles given, ModelStore store, Job job) {
        SavedTensors saved = new SavedTensors(store, "");
        Gguf file = saved.gguf(() -> Gguf.open(given.gguf(headers -> {
                    GgufModel preview = new GgufModel(headers, saved);
                    preview.requirePurpose(given.name(), job);
                    var _ = preview.settings.config();
                    var _ = preview.tokenizer();
                })
                .orElseThrow()));
        try {
            return new GgufModel(file, saved);
        } catch (RuntimeException | Error failure) {
            file.close();
            throw failure;
        }
    }

    /** Returns whether a model is to be read from GGUF. A folder that has safetensors or an export too means those. */
    static boolean isMeant(ModelFiles given) {
        return given.saved().isEmpty()
                && (given.namesGguf()
                        || (given.file().isEmpty()
                                && !given.hasSafetensors()
                                && !ModelParts.hasOnnx(given)
                                && given.isGguf()));
    }

    /** Returns the file as messages call it. */
    String source() {
        return file.metadata().source();
    }

    TokenizerPipeline tokenizer() {
        return GgufTokenizer.of(file.metadata());
    }

    /** Returns those files by their names, and refuses a model that is not for the job. */
    Map<String, byte[]> smallFiles(String model, Job job) {
        requirePurpose(model, job);
        Map<String, Object> config = settings.config();
        Map<String, Object> files = new HashMap<>(Map.of(ModelParts.CONFIG, config));
        if (job == Job.EMBED) {
            addModules(files);
        } else if (file.has(SCORE + ".weight")) {
            config.put("id2label", settings.rows(SCORE) == 1 ? Map.of("0", "LABEL_0") : Map.of("0", "yes", "1", "no"));
        }
        if (isLanguageModel()) {
            config.put("architectures", List.of("Qwen3ForCausalLM"));
        }
        Map<String, byte[]> written = new HashMap<>();
        files.forEach((name, json) -> written.put(name, JsonText.exact(json)));
        return written;
    }

    private boolean isLanguageModel() {
        return settings.architecture().equals("qwen3") && settings.pooling().isEmpty() && !file.has(SCORE + ".weight");
    }

    private void requirePurpose(String model, Job job) {
        String architecture = settings.architecture();
        if (!settings.isKnown()) {
            Purposes.ofGgufOrLanguage(file.metadata()).require(model, job.kind);
            throw file.metadata()
                    .unsupported(
                            GgufSettings.ARCHITECTURE,
                            "is " + architecture + ", and the encoders supported in GGUF are "
                                    + String.join(", ", GgufSettings.ARCHITECTURES));
        } else if (!file.has(SCORE + ".weight")) {
            // A language model embeds if it is told how to pool, and may rerank by answering yes or no.
            if (job != Job.EMBED && !(isLanguageModel() && job == Job.RERANK)) {
                Purpose.of(
                                "it has no tensor " + SCORE + ".weight",
                                isLanguageModel() ? ModelKind.LANGUAGE : ModelKind.EMBEDDING)
                        .require(model, job.kind);
            }
            return;
        }
        boolean bert = architecture.equals("bert");
        if (settings.rows(SCORE) != (architecture.equals("qwen3") ? 2 : 1)
                || (bert && !(file.has("cls.weight") && file.has("token_types.weight")))) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " is a classifier or a reranker whose GGUF file lacks part of its head: the pooler, the"
                            + " activation or the kind of its labels. Load the original model, in safetensors or ONNX.");
        }
        Purpose.of("it has the tensor " + SCORE + ".weight", ModelKind.RERANKING)
                .require(model, job.kind);
    }

    /** llama.cpp's server and Ollama give vectors of length 1, so the last module normalizes. */
    private void addModules(Map<String, Object> files) {
        List<Map<String, String>> modules = new ArrayList<>(List.of(Modules.entry("Transformer", "")));
        if (!settings.pooling().isEmpty() || !dense.isEmpty()) {
            modules.add(Modules.entry("Pooling", "1_Pooling"));
            files.put(
                    "1_Pooling/" + ModelParts.CONFIG,
                    settings.pooling().isEmpty() ? Map.of() : Map.of("pooling_mode", settings.pooling()));
        }
        if (dense.isEmpty() && settings.architecture().equals("gemma-embedding")) {
            System.getLogger(GgufModel.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            source()
                                    + " has no dense layers. If the original model has them, as EmbeddingGemma does, its vectors are not these.");
        }
        int inputs = settings.hidden();
        for (String module : dense) {
            String folder = modules.size() + "_Dense";
            modules.add(Modules.entry("Dense", folder));
            files.put(
                    folder + "/" + ModelParts.CONFIG,
                    Map.of(
                            "in_features",
                            inputs,
                            "out_features",
                            settings.rows(module),
                            "bias",
                            file.has(module + ".bias"),
                            "activation_function",
                            "Identity"));
            inputs = settings.rows(module);
        }
        modules.add(Modules.entry("Normalize", ""));
        files.put(Modules.FILE, modules);
    }

    /** Returns the weights of a Dense module, by its place among those, under the names of sentence-transformers. */
    Safetensors dense(int index) {
        Map<String, StoredTensor> tensors = new HashMap<>();
        Stream.of(".weight", ".bias")
                .filter(suffix -> file.has(dense.get(index) + suffix))
                .forEach(suffix -> tensors.put("linear" + suffix, file.tensor(dense.get(index) + suffix)));
        return Safetensors.of(source(), tensors);
    }

    /** Makes room for the network's weights. The embedding stands in for a language model's head that is tied to it, or is not read. */
    Parameters parameters(Context context, EncoderTask task, Predicate<String> biased) {
        String head = task == EncoderTask.TEXT_GENERATION && file.has(HEAD) ? HEAD : EMBEDDING;
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(name -> (name.equals(HEAD) && !name.equals(head))
                || dense.stream().anyMatch(module -> name.startsWith(module + ".")));
        TensorNames names = TensorNames.GGUF.withExact(HEAD, head).with("output_norm", "output_norm", "norm");
        return new Parameters(context, file, saved, used, names, biased);
    }

    @Override
    public void close() {
        file.close();
    }
}
