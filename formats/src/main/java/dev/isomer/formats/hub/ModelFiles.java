package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The files of one model. Those of a hub model are fetched when first asked for, all from one commit. If the model was
 * given as a file, the other files are its siblings. Thread-safe.
 */
public sealed interface ModelFiles permits LocalFiles, HubFiles, MemoryFiles {
    /** The usual name of a tokenizer in a file of its own. */
    String TOKENIZER = "tokenizer.json";

    /** The name of a saved model that stands for its folder, if that holds no other model. */
    String SAVED = "model.isomer";

    /** Returns the model as the user gave it, for messages. */
    String name();

    /** Returns a file that the model must have. */
    Path require(String name);

    /** Returns a file that the model may have. It is empty only if the file is known to be absent, and throws in doubt. */
    Optional<Path> find(String name);

    /** Returns the bytes of a file of settings that {@link #find} or {@link #require} gave. */
    default byte[] read(Path file) {
        return FileBytes.read(file);
    }

    /** Returns the JSON object in such a file. */
    default JsonObject readObject(Path file) {
        return JsonObject.of(Json.parse(read(file), file.toString()), file.toString());
    }

    /** Returns the file, if the model is one that Isomer saved. On disk it may have any name, and on the hub one that ends in {@code .isomer}. */
    Optional<Path> saved();

    /** Returns whether {@link #find} would give the file, and does not download it. */
    boolean has(String name);

    /** Returns whether the folder has safetensors weights under a usual name. It downloads none. */
    boolean hasSafetensors();

    /** Returns what to hand to {@code Safetensors.open}: the file that was given, or the weights, or their index. */
    Path weights();

    /** Returns whether {@link #weights} has nothing to download. */
    boolean hasWeightsOnDisk();

    /** Returns whether {@link #gguf} would give a file, and does not download it. */
    boolean isGguf();

    /** Returns whether the model was given as a GGUF file, or by the type of one. */
    default boolean namesGguf() {
        return file().isPresent() && isGguf();
    }

    /**
     * Returns what to hand to {@code Gguf.open}, with all its shards at hand, or nothing if the model is not GGUF. A
     * folder or repository that also has safetensors weights means those, unless its name has a {@code :TYPE}.
     *
     * @param check sees the model's {@linkplain Gguf#preview headers} if it is yet to be downloaded, and may throw
     */
    Optional<Path> gguf(Consumer<Gguf> check);

    /** Returns the name of the file that the model was given as, unless it was given as a folder or a repository. */
    Optional<String> file();

    /** Returns the files of a folder within this one, which need not exist. The empty name means this folder. */
    ModelFiles folder(String name);

    /** Returns the files of the folder above, if this folder has the given name. */
    Optional<ModelFiles> outside(String name);

    /**
     * Returns the paths, from this folder, of the files in it and in its folder {@code within}. Where the hub's list is
     * not to be had, they are only those in the cache.
     */
    List<String> names(String within);

    /**
     * Returns the repository that this model was exported from, for its settings. The first call binds one of its commits
     * to this model's commit, and what is read from it stays in the cache with that. A revision of the form
     * {@code REVISION+COMMIT} names that commit itself.
     *
     * @return nothing if these files are on disk, {@code name} is no other {@code owner/repo}, or the hub says that it has
     *     no such repository. In any doubt, it throws
     */
    Optional<ModelFiles> repository(String name);

    /** Returns a file that starts with the model's GGUF metadata, or nothing if it is not GGUF. It fetches no weights. */
    Optional<Path> ggufHeader();

    /**
     * Finds a model without touching the network.
     *
     * @param model a file, a folder, {@code owner/repo}, {@code owner/repo:Q4_K_M}, {@code owner/repo/path/to/file}
     *     or an address on the hub; a path that exists wins
     * @param revision a hub model's branch, tag or commit; null for {@code main}
     */
    static ModelFiles locate(String model, @Nullable String revision, DownloadProgress listener) {
        return locate(model, revision, listener, HubSettings.of(System.getenv()));
    }

    /** Finds a model, as above, with the given settings in place of the environment's. */
    static ModelFiles locate(String model, @Nullable String revision, DownloadProgress listener, HubSettings settings) {
        if (model.isBlank()) {
            throw new IsomerException(Reason.INVALID_INPUT, "The model's name is empty.");
        }
        Path path = pathOrNull(model);
        if (path != null && Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            if (revision != null) {
                throw noRevisions(model, revision);
            }
            return of(path);
        }
        HubAddress address = HubAddress.parse(model, settings);
        if (address == null || isUnderFolder(model, address.name())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    model + " does not exist. A model is a file, a folder, or a hub name of the form owner/repo.");
        }
        HubName name = address.name();
        String type = address.type();
        if (type != null && (type.isEmpty() || name.isFile())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    model
                            + " is not a hub name. A colon follows a repository and precedes a type, as in owner/repo:Q4_K_M.");
        }
        return new HubFiles(
                model,
                name,
                type,
                new HubRepository(model, name.repository(), address.revision(revision), settings, listener, null));
    }

    private static boolean isUnderFolder(String model, HubName name) {
        return !name.path().isEmpty()
                && model.startsWith(name.repository())
                && Files.isDirectory(Path.of(name.repository()));
    }

    /** Returns the model in a file or folder. */
    static ModelFiles of(Path path) {
        if (!Files.exists(path)) {
            throw LocalFiles.missing(path);
        }
        return new LocalFiles(path);
    }

    /** Returns the small files that a saved model holds, by their names within a folder. */
    static ModelFiles inMemory(Path saved, Map<String, byte[]> files) {
        return MemoryFiles.of(saved, files);
    }

    /** Returns the refusal of a revision for a model on disk. */
    static IsomerException noRevisions(String model, String revision) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                model + " is on disk, so it has no revision " + revision + ". Only hub models have revisions.");
    }

    /** Returns the names of files for a message: in order, and only the first of very many. */
    static String listed(List<String> files) {
        return GgufChoice.list(files);
    }

    private static @Nullable Path pathOrNull(String model) {
        try {
            return Path.of(model);
        } catch (InvalidPathException e) {
            return null;
        }
    }
}
