package dev.isomer.models.encoder;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.detection.Purpose;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TokenizerFiles;
import dev.isomer.text.tokenizer.TokenizerJson;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/**
 * Where an encoder's files lie.
 *
 * @param given the model as the user named it
 * @param root the folder of {@code modules.json}, if there is one
 * @param encoder the folder of the encoder's settings and tokenizer
 * @param modules the model's own
 */
public record ModelParts(ModelFiles given, ModelFiles root, ModelFiles encoder, Optional<Modules> modules) {
    public static final String CONFIG = "config.json";
    public static final String TOKENIZER_CONFIG = "tokenizer_config.json";

    private static final String ONNX = "onnx";

    /** Exports lie in a folder {@code onnx}, and the model's other files above it. */
    static ModelParts of(ModelFiles given, Job job) {
        ModelFiles root = given.outside(ONNX)
                .filter(above -> given.find(Modules.FILE).isEmpty())
                .filter(above -> above.find(Modules.FILE).isPresent()
                        || above.find(ModelFiles.TOKENIZER).isPresent()
                        || (!hasTokenizer(given) && hasTokenizer(above)))
                .orElse(given.folder(""));
        Optional<Modules> modules =
                job == Job.EMBED ? Modules.read(root).or(() -> Modules.ofModel2Vec(root)) : Optional.empty();
        return new ModelParts(given, root, modules.map(Modules::encoder).orElse(root), modules);
    }

    /** Returns the parts of a model whose small files lie in {@code stated}, and not beside its weights. */
    static ModelParts of(ModelFiles given, ModelFiles stated, Job job) {
        ModelParts parts = of(stated, job);
        return new ModelParts(given, parts.root, parts.encoder, parts.modules);
    }

    private static boolean hasTokenizer(ModelFiles folder) {
        return folder.find(ModelFiles.TOKENIZER)
                .or(() -> folder.find("vocab.txt"))
                .isPresent();
    }

    /** Returns what the model is for, if its small files tell. */
    Optional<Purpose> purpose() {
        return Purposes.ofFolder(root, settings(CONFIG));
    }

    /** Returns whether the model's own {@code modules.json} says how it pools. */
    public boolean listsPooling() {
        return modules.flatMap(Modules::pooling).isPresent();
    }

    /** Returns whether the model is a table of vectors, with no network. */
    public boolean isStatic() {
        return modules.filter(Modules::isStatic).isPresent();
    }

    /** Returns the tokenizer. A table's is read as {@code tokenizer.json} alone states it, and adds no special tokens. */
    TokenizerPipeline tokenizer() {
        return isStatic()
                ? TokenizerJson.read(encoder.require(ModelFiles.TOKENIZER)).unframed()
                : TokenizerPipeline.load(encoder);
    }

    /** Fetches the tokenizer's files and the encoder's settings, and notes those that a saved folder gets as they are. */
    void addSmallFiles(LoadedFiles loaded) {
        var _ = new TokenizerFiles(encoder);
        // Looking only on disk asks the hub for no file that the tokenizer does not read.
        ModelFiles fetched = ModelFiles.of(TokenizerFiles.NAMES.stream()
                .flatMap(name -> encoder.find(name).stream())
                .findFirst()
                .orElseThrow());
        for (String name : TokenizerFiles.NAMES) {
            if (!name.equals(TOKENIZER_CONFIG)) {
                fetched.find(name).ifPresent(file -> loaded.addText(name, file));
            }
        }
    }

    /** Returns a file of the encoder's settings, or no settings if there is no such file. */
    public JsonObject settings(String name) {
        return settings(encoder, name);
    }

    public static JsonObject settings(ModelFiles folder, String name) {
        return folder.find(name).map(folder::readObject).orElse(JsonObject.of(Map.of(), name));
    }

    /** Returns the ONNX file to run, or nothing if the weights are safetensors. */
    Optional<OnnxFile> onnx() {
        Optional<String> file = given.file();
        if (file.isPresent()) {
            return file.filter(OnnxFiles::isOnnx).map(name -> new OnnxFile(given, name));
        }
        ModelFiles folder = weightsFolder();
        if (folder.hasSafetensors()) {
            return Optional.empty();
        }
        if (!hasOnnx(folder)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    given.name() + " has no " + Safetensors.SINGLE
                            + " and no ONNX or GGUF file. An encoder's weights must be one of those, not PyTorch.");
        }
        return Optional.of(new OnnxFile(folder, OnnxFiles.choose(folder)));
    }

    static boolean hasOnnx(ModelFiles folder) {
        return OnnxFiles.usual(folder).isPresent()
                || folder.names(ONNX).stream().anyMatch(OnnxFiles::isOnnx);
    }

    /** An ONNX file, by its path from a folder. */
    record OnnxFile(ModelFiles folder, String name) {}

    /** Returns what to hand to {@link Safetensors#open}. */
    Path safetensors() {
        return (given.file().isPresent() ? given : weightsFolder()).weights();
    }

    private ModelFiles weightsFolder() {
        return given.outside(ONNX).isPresent() ? given : encoder;
    }
}
