package dev.isomer.models.embedding;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.formats.safetensors.ShardIndex;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The files that a model was loaded from, by their names in a saved folder. Settings and vocabularies are kept in memory.
 * Keeping weights there would double the model, so those are {@linkplain HeldFile held open}. Note each file before it is
 * read. Thread-safe.
 */
final class LoadedFiles implements AutoCloseable {
    /** A larger file of text is held as weights are. */
    private static final long MOST_KEPT_BYTES = 64 << 20;

    private final Map<String, byte[]> kept = new ConcurrentHashMap<>();
    private final Map<String, HeldFile> held = new ConcurrentHashMap<>();
    private volatile boolean inJar;

    /** Notes a file of settings or of a tokenizer, and returns it. */
    Path addText(String name, Path file) {
        return add(name, file, true);
    }

    /** Notes a file of weights, and returns it. */
    Path addWeights(String name, Path file) {
        return add(name, file, false);
    }

    /** Notes a file of weights, or an index and its shards, under their usual names after {@code prefix}. */
    Path addSafetensors(String prefix, Path weights) {
        if (!ShardIndex.isIndex(String.valueOf(weights.getFileName()))) {
            return addWeights(prefix + Safetensors.SINGLE, weights);
        }
        ShardIndex.read(addText(prefix + Safetensors.INDEX, weights))
                .keySet()
                .forEach(shard -> addWeights(prefix + shard, weights.resolveSibling(shard)));
        return weights;
    }

    private synchronized Path add(String name, Path file, boolean text) {
        if (!file.getFileSystem().equals(FileSystems.getDefault())) {
            inJar = true;
        } else if (Files.isRegularFile(file) && !kept.containsKey(name) && !held.containsKey(name)) {
            try {
                if (text && Files.size(file) <= MOST_KEPT_BYTES) {
                    kept.put(name, Files.readAllBytes(file));
                } else {
                    held.put(name, new HeldFile(file));
                }
            } catch (IOException e) {
                throw FileErrors.reading(file, e);
            }
        }
        return file;
    }

    /** Writes every file into a folder as it was loaded, or throws. */
    void copyTo(Path folder) throws IOException {
        if (inJar) {
            throw new IsomerException(Reason.UNSUPPORTED, "A model that was loaded from a jar cannot be saved.");
        }
        for (Map.Entry<String, byte[]> entry : kept.entrySet()) {
            try (OutputStream out = create(folder.resolve(entry.getKey()))) {
                out.write(entry.getValue());
            }
        }
        for (Map.Entry<String, HeldFile> entry : held.entrySet()) {
            try (OutputStream out = create(folder.resolve(entry.getKey()))) {
                entry.getValue().copyTo(out);
            }
        }
    }

    private static OutputStream create(Path file) throws IOException {
        Files.createDirectories(Objects.requireNonNull(file.getParent()));
        return Files.newOutputStream(file);
    }

    @Override
    public void close() {
        kept.clear();
        held.values().forEach(HeldFile::close);
    }
}
