package dev.isomer.models;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** Writes the small embedding models that {@code bench/check_embeddings.py} recorded with sentence-transformers' vectors. */
public final class SeededEncoder {
    private SeededEncoder() {}

    static List<JsonObject> records() {
        return SeededModel.records("embeddings.jsonl");
    }

    static JsonObject record(String name) {
        return named(name, records());
    }

    static JsonObject named(String name, List<JsonObject> records) {
        return records.stream()
                .filter(record -> record.string("name").equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Writes the model of a record into {@code folder}, and returns the folder. */
    public static Path write(String name, Path folder) {
        return write(record(name), folder);
    }

    /** Writes one of the rerankers that {@code bench/check_rerankers.py} recorded, and returns the folder. */
    public static Path writeReranker(String name, Path folder) {
        return write(reranker(name), folder);
    }

    static JsonObject reranker(String name) {
        return named(name, SeededModel.records("rerankers.jsonl"));
    }

    /** Writes one of the classifiers that {@code bench/check_classifiers.py} recorded, and returns the folder. */
    public static Path writeClassifier(String name, Path folder) {
        return write(classifier(name), folder);
    }

    static JsonObject classifier(String name) {
        return named(name, SeededModel.records("classifications.jsonl"));
    }

    static Path write(JsonObject record, Path folder) {
        record.object("files")
                .asMap()
                .forEach((file, json) -> TinyModel.put(
                        place(folder, file),
                        JsonText.line(Objects.requireNonNull(json)).getBytes(StandardCharsets.UTF_8)));
        JsonObject weights = record.object("weights");
        weights.keys().forEach(file -> SeededModel.writeWeights(weights.object(file), place(folder, file)));
        return folder;
    }

    private static Path place(Path folder, String name) {
        Path file = folder.resolve(name);
        try {
            Files.createDirectories(Objects.requireNonNull(file.getParent()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return file;
    }
}
