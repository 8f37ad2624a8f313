package dev.isomer.models.encoder;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.formats.safetensors.ShardIndex;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.text.tokenizer.TokenizerFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The files that a model was loaded from, by their names in a saved folder. Settings and vocabularies are kept in memory.
 * Keeping weights there would double the model, so those are {@linkplain HeldFile held open}. Note each file before it is
 * read. Thread-safe.
 */
public final class LoadedFiles implements AutoCloseable {
    /** The name of an ONNX export. */
    public static final String EXPORT = "model.onnx";

    /** A larger file of text is held as weights are. */
    private static final long MOST_KEPT_BYTES = 64 << 20;

    private final Map<String, byte[]> kept = new ConcurrentHashMap<>();
    private final Map<String, HeldFile> held = new ConcurrentHashMap<>();
    private final ModelStore store;
    private volatile boolean inJar;

    /** The store of a saved model must keep what is read from it, as there are no files to note. */
    LoadedFiles(ModelStore store) {
        this.store = store;
    }

    public ModelStore store() {
        return store;
    }

    /** Notes a file of settings or of a tokenizer, and returns it. */
    public Path addText(String name, Path file) {
        return add(name, file, true);
    }

    /** Notes a file of weights, and returns it. */
    Path addWeights(String name, Path file) {
        return add(name, file, false);
    }

    /** Notes a file of weights, or an index and its shards, under their usual names after {@code prefix}. */
    public Path addSafetensors(String prefix, Path weights) {
        if (!ShardIndex.isIndex(String.valueOf(weights.getFileName()))) {
            return addWeights(prefix + Safetensors.SINGLE, weights);
        }
        ShardIndex.read(addText(prefix + Safetensors.INDEX, weights))
                .keySet()
                .forEach(shard -> addWeights(prefix + shard, weights.resolveSibling(shard)));
        return weights;
    }

    private synchronized Path add(String name, Path file, boolean text) {
        if (store.isSaved()) {
            return file;
        } else if (!file.getFileSystem().equals(FileSystems.getDefault())) {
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

    /** Returns the files for a saved model, which holds weights and vocabularies in other forms. Of weights only the names are left. */
    Map<String, byte[]> smallFiles() {
        requireCopies();
        Map<String, byte[]> files = new HashMap<>(kept);
        held.keySet().forEach(name -> files.put(name, new byte[0]));
        files.keySet().removeIf(name -> TokenizerFiles.NAMES.contains(name) && !name.equals(ModelParts.CONFIG));
        return files;
    }

    private void requireCopies() {
        if (inJar) {
            throw new IsomerException(Reason.UNSUPPORTED, "A model that was loaded from a jar cannot be saved.");
        }
    }

    /** Writes every file into a folder as it was loaded, or throws. */
    public void copyTo(Path folder) throws IOException {
        requireCopies();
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

    public static OutputStream create(Path file) throws IOException {
        Files.createDirectories(Objects.requireNonNull(file.getParent()));
        return Files.newOutputStream(file);
    }

    @Override
    public void close() {
        kept.clear();
        held.values().forEach(HeldFile::close);
    }
}
