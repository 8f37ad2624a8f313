package dev.isomer.formats.safetensors;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** A model's weights, from one file or from shards, mapped read-only until {@link #close}. Thread-safe. */
public final class Safetensors extends MappedTensors {
    /** The usual name of weights that lie in one file. */
    public static final String SINGLE = "model.safetensors";

    /** The usual name of the index of sharded weights. */
    public static final String INDEX = "model.safetensors.index.json";

    private Safetensors(String source, Arena arena, Map<String, StoredTensor> tensors) {
        super(source, arena, tensors);
    }

    /** Opens a file of weights, an index of shards, or a folder that holds either under its usual name. */
    public static Safetensors open(Path fileOrFolder) {
        Path source = Files.isDirectory(fileOrFolder) ? weightsIn(fileOrFolder) : fileOrFolder;
        boolean sharded = ShardIndex.isIndex(String.valueOf(source.getFileName()));
        return map(arena -> new Safetensors(
                source.toString(), arena, sharded ? mapShards(source, arena) : SafetensorsFile.map(source, arena)));
    }

    /** Returns the weights that a file had, whose tensors lie elsewhere. */
    public static Safetensors of(String source, Map<String, StoredTensor> tensors) {
        return map(arena -> new Safetensors(source, arena, tensors));
    }

    /** Returns the folder's {@value #SINGLE}, or else its {@value #INDEX}: the order that transformers tries. */
    public static Path weightsIn(Path folder) {
        for (String name : List.of(SINGLE, INDEX)) {
            if (Files.exists(folder.resolve(name), LinkOption.NOFOLLOW_LINKS)) {
                return folder.resolve(name);
            }
        }
        Set<String> others = new TreeSet<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                String name = String.valueOf(file.getFileName());
                String extension = name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT);
                if (List.of("safetensors", "bin", "pt", "pth", "gguf", "onnx").contains(extension)) {
                    others.add(name);
                }
            }
        } catch (IOException e) {
            throw FileErrors.reading(folder, e);
        }
        String hint = others.isEmpty()
                ? ""
                : " It has " + String.join(", ", List.copyOf(others).subList(0, Math.min(others.size(), 4)))
                        + (others.size() > 4 ? " and more" : "")
                        + ". Only safetensors and GGUF weights are supported; give the file itself if it has another name.";
        throw new IsomerException(
                Reason.INVALID_INPUT, folder + " has neither " + SINGLE + " nor " + INDEX + "." + hint);
    }

    private static Map<String, StoredTensor> mapShards(Path index, Arena arena) {
        Map<String, StoredTensor> tensors = new LinkedHashMap<>();
        for (Map.Entry<String, List<String>> shard : ShardIndex.read(index).entrySet()) {
            Path file = index.resolveSibling(shard.getKey());
            if (!Files.exists(file)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, index + " names the shard " + shard.getKey() + ", which is missing.");
            }
            Map<String, StoredTensor> stored = SafetensorsFile.map(file, arena);
            // A tensor that the index leaves out is still part of the model; of two copies, the index picks one.
            stored.forEach(tensors::putIfAbsent);
            for (String name : shard.getValue()) {
                StoredTensor tensor = stored.get(name);
                if (tensor == null) {
                    throw new IsomerException(
                            Reason.INVALID_INPUT,
                            file + " has no tensor \"" + name + "\", though " + index.getFileName()
                                    + " puts it there.");
                }
                tensors.put(name, tensor);
            }
        }
        return tensors;
    }
}
