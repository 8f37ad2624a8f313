package dev.isomer.models.embedding;

import dev.isomer.compiler.text.FileErrors;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.models.safetensors.ShardIndex;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.CRC32C;

/**
 * The files that a model was loaded from, by their names in a saved folder. Keeping their bytes would double the model's
 * memory, so each has a checksum, which shows whether it still holds what was loaded. Thread-safe.
 */
final class LoadedFiles {
    private record Checksum(long bytes, long crc) {}

    private record Source(Path file, Checksum checksum) {}

    private final Map<String, Source> sources = new ConcurrentHashMap<>();
    private volatile boolean inJar;

    /** Notes a file, and returns it. Call it before the file is read, so that a change in between is caught too. */
    Path add(String name, Path file) {
        if (!file.getFileSystem().equals(FileSystems.getDefault())) {
            inJar = true;
        } else if (Files.isRegularFile(file) && !sources.containsKey(name)) {
            try {
                sources.put(name, new Source(file, copy(file, OutputStream.nullOutputStream())));
            } catch (IOException e) {
                throw FileErrors.reading(file, e);
            }
        }
        return file;
    }

    /** Notes a file of weights, or an index and its shards, under their usual names after {@code prefix}. */
    Path addSafetensors(String prefix, Path weights) {
        if (!ShardIndex.isIndex(String.valueOf(weights.getFileName()))) {
            return add(prefix + Safetensors.SINGLE, weights);
        }
        ShardIndex.read(add(prefix + Safetensors.INDEX, weights))
                .keySet()
                .forEach(shard -> add(prefix + shard, weights.resolveSibling(shard)));
        return weights;
    }

    /** Copies every file into a folder, and throws if one is not as it was loaded. */
    void copyTo(Path folder) throws IOException {
        if (inJar) {
            throw new IsomerException(Reason.UNSUPPORTED, "A model that was loaded from a jar cannot be saved.");
        }
        for (Map.Entry<String, Source> entry : sources.entrySet()) {
            Source source = entry.getValue();
            Path target = folder.resolve(entry.getKey());
            Files.createDirectories(Objects.requireNonNull(target.getParent()));
            try (OutputStream out = Files.newOutputStream(target)) {
                boolean present = Files.isRegularFile(source.file());
                if (!present || !copy(source.file(), out).equals(source.checksum())) {
                    throw new IsomerException(
                            Reason.IO,
                            "Cannot save the model: " + source.file() + (present ? " has changed" : " was removed")
                                    + " since it was loaded. Restore that file, or load the model again.");
                }
            }
        }
    }

    private static Checksum copy(Path file, OutputStream out) throws IOException {
        CRC32C crc = new CRC32C();
        long bytes = 0;
        byte[] piece = new byte[1 << 16];
        try (InputStream in = Files.newInputStream(file)) {
            for (int count = in.read(piece); count >= 0; count = in.read(piece)) {
                crc.update(piece, 0, count);
                out.write(piece, 0, count);
                bytes += count;
            }
        }
        return new Checksum(bytes, crc.getValue());
    }
}
