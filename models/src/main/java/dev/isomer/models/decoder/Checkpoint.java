package dev.isomer.models.decoder;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * A model as it is stored: its settings, and its tensors with the conventions of their kind of file. Architectures ask
 * for a tensor by the name that GGUF gives it. For one thread.
 */
public abstract sealed class Checkpoint implements AutoCloseable permits GgufCheckpoint, TransformersCheckpoint {
    final Config config;
    private final String name;
    private final JsonObject settings;

    Checkpoint(String name, JsonObject settings, Config config) {
        this.name = name;
        this.settings = settings;
        this.config = config;
    }

    /** Reads a model's settings. Weights that lie in other files are fetched only when a {@link Decoder} asks for them. */
    public static Checkpoint open(ModelFiles files) {
        Optional<Path> path = files.gguf(GgufConfig::read);
        if (path.isEmpty()) {
            return new TransformersCheckpoint(files, Json.readObject(files.require("config.json")));
        }
        Gguf file = Gguf.open(path.get());
        try {
            return new GgufCheckpoint(files.name(), file);
        } catch (RuntimeException | Error failure) {
            file.close();
            throw failure;
        }
    }

    /** Returns whether it is a GGUF file, whose settings hold the tokenizer too. */
    public boolean isGguf() {
        return this instanceof GgufCheckpoint;
    }

    /** Returns {@code config.json}, or a GGUF file's metadata. */
    public JsonObject settings() {
        return settings;
    }

    /** Returns the most tokens in a sequence. */
    public int positions() {
        return config.positions();
    }

    /** Refuses {@code what}, such as "A text", if it has more tokens than the model has positions. */
    public void requirePositions(String what, int tokens) {
        if (tokens > positions()) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    what + " of " + tokens + " tokens was asked for, but " + name + " has at most " + positions()
                            + ".");
        }
    }

    /** Returns the stored names of the tensors that bear on a text's logits. */
    abstract Set<String> names();

    /** Returns the tensor of a stored name, or refuses. */
    abstract StoredTensor tensor(String stored);

    /** Returns the name under which this file would store what GGUF calls {@code name}. */
    abstract String storedName(String name);

    /** Returns whether a matrix is stored as {@code [inputs, outputs]}. */
    abstract boolean transposed(String stored);

    /** Returns whether norms store their gain less 1. */
    abstract boolean gainsLessOne();

    /** Returns whether the rows of queries and keys are in the order that rotates {@code (2i, 2i + 1)}. */
    abstract boolean rotatesNeighbours();

    /** Unmaps the files. */
    @Override
    public abstract void close();
}
