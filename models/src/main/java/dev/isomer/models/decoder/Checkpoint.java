package dev.isomer.models.decoder;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/**
 * A model as it is stored: its settings, and its tensors with the conventions of their kind of file. Architectures ask
 * for a tensor by the name that GGUF gives it. For one thread.
 */
public abstract sealed class Checkpoint implements AutoCloseable permits GgufCheckpoint, TransformersCheckpoint {
    static final String EMBEDDING = "token_embd.weight";
    static final String HEAD = "output.weight";

    private static final String CONFIG = "config.json";

    final Family family;
    final Config config;
    final SavedTensors saved;
    private final String name;
    private final JsonObject settings;

    Checkpoint(String name, SavedTensors saved, JsonObject settings, Family family, Config config) {
        this.saved = saved;
        this.name = name;
        this.settings = settings;
        this.family = family;
        this.config = config;
    }

    /** Reads a model's settings. Weights that lie in other files are fetched only when a {@link Decoder} asks for them. */
    public static Checkpoint open(ModelFiles files) {
        return open(files, false);
    }

    /** Does so, and if {@code saving} has its {@link #store} keep what is loaded. */
    public static Checkpoint open(ModelFiles files, boolean saving) {
        ModelStore store = ModelStore.open(files, ModelKind.LANGUAGE, saving);
        try {
            return open(files, store);
        } catch (RuntimeException | Error failure) {
            store.close();
            throw failure;
        }
    }

    private static Checkpoint open(ModelFiles files, ModelStore store) {
        SavedTensors saved = new SavedTensors(store, "");
        Optional<Path> path = store.isSaved() ? Optional.empty() : files.gguf(GgufConfig::read);
        if (!store.answer("is GGUF", path::isPresent)) {
            JsonObject json = store.settings(CONFIG, () -> Json.readObject(files.require(CONFIG)));
            if (!store.isSaved()) {
                Purposes.ofFolder(files, json).ifPresent(purpose -> purpose.require(files.name(), ModelKind.LANGUAGE));
            }
            return new TransformersCheckpoint(files, saved, json, ConfigJson.family(json));
        }
        Gguf file = saved.gguf(() -> Gguf.open(path.orElseThrow()));
        try {
            return new GgufCheckpoint(files.name(), saved, file);
        } catch (RuntimeException | Error failure) {
            file.close();
            throw failure;
        }
    }

    /** Returns the saved model that it is read from, or kept for. */
    public ModelStore store() {
        return saved.store();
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

    /** Refuses a model whose weights, with the state of one short text, cannot fit in the memory of this machine or container. */
    public void requireMemory() {
        MappedTensors file = tensors();
        String copy = config.tied() && file.has(names().stored(EMBEDDING)) ? names().stored(HEAD) : "";
        double weights = file.names().stream()
                .filter(stored -> !unused(stored) && !stored.equals(copy))
                .mapToDouble(stored -> MachineMemory.bytes(file.tensor(stored)))
                .sum();
        MachineMemory.find().ifPresent(memory -> memory.require(name, weights, new StateLayout(config).leastBytes()));
    }

    /** Makes room for the weights. Where the head is tied, it and the embedding are one matrix. */
    Parameters parameters(Context context) {
        MappedTensors file = tensors();
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(this::unused);
        TensorNames names = names();
        String table = names.stored(EMBEDDING);
        String head = names.stored(HEAD);
        // As in transformers, a stored head that differs from the embedding wins over the setting.
        boolean both = used.contains(head) && used.contains(table);
        if (config.tied()
                && (!both
                        || store().answer(
                                        "head is embedding",
                                        () -> WeightSlab.same(file.tensor(head), file.tensor(table))))) {
            if (both) {
                used.remove(head);
            }
            String shared = used.contains(head) ? head : table;
            names = names.withExact(EMBEDDING, shared).withExact(HEAD, shared);
        }
        return new Parameters(context, file, saved, used, names, config.biased()::contains);
    }

    /** Returns the stored tensors, which it may have to fetch. */
    abstract MappedTensors tensors();

    /** Returns where this file has each of the family's tensors. */
    abstract TensorNames names();

    /** Returns whether the tensor of a stored name has no bearing on a text's logits. */
    abstract boolean unused(String stored);

    /** Closes the files. */
    @Override
    public void close() {
        store().close();
    }
}
