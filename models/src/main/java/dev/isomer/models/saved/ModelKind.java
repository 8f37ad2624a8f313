package dev.isomer.models.saved;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.tensor.SavedFile;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What a model can be loaded as. An encoder that was exported to ONNX is of two kinds. */
public enum ModelKind {
    LANGUAGE("a language model", "language", "TextModel", "run"),
    EMBEDDING("an embedding model", "embedding", "Embedder", "embed"),
    RERANKING("a reranker", "reranking", "Reranker", "rerank"),
    CLASSIFICATION("a classifier", "classification", "Classifier", "classify"),
    TRANSCRIPTION("a speech-to-text model", "transcription", "Transcriber", "transcribe"),
    ONNX("an ONNX graph", "onnx", "OnnxModel", "infer");

    /** The empty entry that marks a file as of this kind. */
    final String entry;

    private final String description;
    private final String advice;

    ModelKind(String description, String name, String loader, String command) {
        this.description = description;
        this.entry = "kind/" + name;
        this.advice = "Use " + loader + ", or the command " + command + ".";
    }

    /** Returns a sentence that says what takes such a model. */
    public String advice() {
        return advice;
    }

    /** Returns the first kind of a saved model, or nothing for a model in other files. */
    public static Optional<ModelKind> of(ModelFiles files) {
        return files.saved().map(path -> {
            try (SavedFile file = SavedFile.open(path)) {
                return among(file.names()).orElseThrow(() -> ModelStore.noModel(path));
            }
        });
    }

    /** Returns whether a saved file can be loaded as a model of this kind. */
    public boolean isIn(Path saved) {
        try (SavedFile file = SavedFile.open(saved)) {
            return file.names().contains(entry);
        }
    }

    static Optional<ModelKind> among(Set<String> entries) {
        return Stream.of(values()).filter(kind -> entries.contains(kind.entry)).findFirst();
    }

    @Override
    public String toString() {
        return description;
    }
}
