package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.hub.ResourceFolder;
import dev.isomer.models.embedding.EmbeddingModel;
import dev.isomer.models.embedding.Overrides;
import dev.isomer.models.embedding.TokenizedText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A model that turns texts into vectors, as sentence-transformers does.
 *
 * <pre>{@code
 * try (var embedder = Embedder.load("sentence-transformers/all-MiniLM-L6-v2")) {
 *     float[] vector = embedder.embed("Why is the sky blue?").vector();
 * }
 * }</pre>
 *
 * <p>A text of more than {@link #maxTokens} is embedded whole, unless {@linkplain Builder#truncate cutting} is asked for: the
 * vectors of its windows are averaged by their token counts, and normalized if the model normalizes.
 *
 * <p>A text's vector has the same bits alone, in any list, and on any schedule and target. Any number of threads may call
 * one embedder at once, and their steps take turns; calls to its {@linkplain #fork forks} run side by side.
 * Interrupting a caller cancels its call.
 *
 * <p>Every refusal is an {@link IsomerException}, and so is a vector that is not finite.
 */
public final class Embedder implements AutoCloseable {
    private final Lifetime lifetime = new Lifetime("the embedder");
    private final EmbeddingModel model;
    private final @Nullable Embedder origin;
    private final Set<Embedder> forks = ConcurrentHashMap.newKeySet();

    private Embedder(EmbeddingModel model, @Nullable Embedder origin) {
        this.model = model;
        this.origin = origin;
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static Embedder load(String model) {
        return builder().load(model);
    }

    /** Loads the model in a folder, or in a safetensors or ONNX file, with the default options. */
    public static Embedder load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the number of components in a vector. */
    public int dimensions() {
        return model.dimensions();
    }

    /** Returns the most tokens that the model reads at once, its special tokens and its prompt included. */
    public int maxTokens() {
        return model.maxTokens();
    }

    /** Returns whether a text of more than {@link #maxTokens} is cut, and not embedded whole. */
    public boolean truncates() {
        return model.truncates();
    }

    /** Embeds one text, which may be empty. */
    public Embedding embed(String text) {
        return embed(List.of(text)).getFirst();
    }

    /** Embeds texts of any number and lengths, faster than one by one, and returns their results in the same order. */
    public List<Embedding> embed(List<String> texts) {
        return embed(texts, () -> false);
    }

    /**
     * Embeds texts, unless the call is cancelled.
     *
     * @param cancelled asked before each step, on any worker, so it must be quick; true ends the call with {@link
     *     Reason#CANCELLED}
     */
    public List<Embedding> embed(List<String> texts, BooleanSupplier cancelled) {
        return embed(texts, truncates(), cancelled);
    }

    /**
     * Embeds texts as {@link #embed(List, BooleanSupplier)} does.
     *
     * @param truncate whether long texts are cut in this call, whatever {@link #truncates} says
     */
    public List<Embedding> embed(List<String> texts, boolean truncate, BooleanSupplier cancelled) {
        lifetime.enter();
        try {
            Thread caller = Thread.currentThread();
            Runnable check = () -> requireWanted(caller, cancelled);
            List<TokenizedText> read = model.tokenize(List.copyOf(texts), truncate, check);
            float[][] vectors = model.embed(read, check);
            return IntStream.range(0, vectors.length)
                    .mapToObj(i -> new Embedding(
                            vectors[i], read.get(i).tokens(), read.get(i).truncated()))
                    .toList();
        } finally {
            lifetime.exit();
        }
    }

    /**
     * Returns an embedder that shares this one's weights and options, and runs on another schedule in workspaces of its own.
     * Closing it frees those. Closing this embedder closes it too. The schedule is borrowed.
     */
    public Embedder fork(Schedule schedule) {
        Objects.requireNonNull(schedule, "schedule");
        lifetime.enter();
        try {
            Embedder fork = new Embedder(new EmbeddingModel(model, schedule), this);
            forks.add(fork);
            return fork;
        } finally {
            lifetime.exit();
        }
    }

    /**
     * Writes the model into a new or empty folder, from which {@link #load(Path)} gives the same vectors with no network.
     * The folder gets the settings in effect, and the weights and the tokenizer as they were loaded, even if their files
     * have since been removed or replaced. If a file of weights was overwritten in place, or anything else fails, this
     * throws and leaves the folder as it was. A model that was loaded from a jar cannot be saved.
     */
    public void save(Path folder) {
        lifetime.enter();
        try {
            model.save(folder);
        } finally {
            lifetime.exit();
        }
    }

    private void requireWanted(Thread caller, BooleanSupplier cancelled) {
        if (cancelled.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "Cancelled while embedding.");
        } else if (caller.isInterrupted()) {
            throw new IsomerException(Reason.CANCELLED, "Interrupted while embedding.");
        } else if (lifetime.closed()) {
            throw new IsomerException(Reason.CANCELLED, "The embedder was closed during the call.");
        }
    }

    /**
     * Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays
     * open. Closing again does nothing.
     */
    @Override
    public void close() {
        lifetime.close(() -> {
            forks.forEach(Embedder::close);
            model.close();
            if (origin != null) {
                origin.forks.remove(this);
            }
        });
    }

    /** The options of an embedder. Only pooling, normalization, the length limit and truncation change a bit of a vector. */
    public static final class Builder {
        private @Nullable Context context;
        private int batch = 256;
        private @Nullable Pooling pooling;
        private @Nullable Boolean normalized;
        private @Nullable Integer maxTokens;
        private @Nullable Boolean truncate;
        private final Locator locator = new Locator();

        private Builder() {}

        /** Borrows a context, for its schedule, target, sink and memory cap. By default an embedder has one of its own. */
        public Builder context(Context borrowed) {
            context = Objects.requireNonNull(borrowed, "borrowed");
            return this;
        }

        /** Sets the most texts that one step takes. The default is 256. A step of long texts takes fewer. */
        public Builder batch(int texts) {
            batch = TextModel.positive("The batch size", texts);
            return this;
        }

        /** Replaces the model's own pooling. An ONNX export needs it where nothing says how it pools. */
        public Builder pooling(Pooling way) {
            pooling = Objects.requireNonNull(way, "way");
            return this;
        }

        /** Sets whether vectors are scaled to length 1, whatever the model's own settings say. */
        public Builder normalize(boolean on) {
            normalized = on;
            return this;
        }

        /**
         * Sets whether a text of more than {@link Embedder#maxTokens} is cut, as sentence-transformers cuts it. By default it
         * is embedded whole, unless {@link #maxTokens} is set or the model was saved by an embedder that cuts.
         */
        public Builder truncate(boolean cut) {
            truncate = cut;
            return this;
        }

        /**
         * Cuts texts to so many tokens or, with {@code truncate(false)}, sets the size of their windows. More than the model
         * has positions for is refused at load.
         */
        public Builder maxTokens(int tokens) {
            maxTokens = TextModel.positive("The limit on tokens", tokens);
            return this;
        }

        /** Sets a hub model's branch, tag or commit. The default is {@code main}. */
        public Builder revision(String name) {
            locator.revision(name);
            return this;
        }

        /** Sets what hears of downloads. */
        public Builder downloadListener(DownloadListener progress) {
            locator.listener(progress);
            return this;
        }

        /**
         * Loads a model, and downloads what the cache lacks of it.
         *
         * @param model a folder, a safetensors or ONNX file, {@code owner/repo} or {@code owner/repo/path/to/file}; a path
         *     that exists wins
         */
        public Embedder load(String model) {
            return load(locator.files(model));
        }

        /** Loads the model in a folder, or in a safetensors or ONNX file. It never uses the network. */
        public Embedder load(Path model) {
            return load(locator.files(model));
        }

        /**
         * Loads a model from the class path, where it may lie in a jar. Nothing is written to disk.
         *
         * @param folder the folder that holds its {@code tokenizer.json}, such as {@code models/minilm}
         */
        public Embedder loadResource(ClassLoader loader, String folder) {
            return ResourceFolder.readModel(loader, folder, ModelFiles.TOKENIZER, this::load);
        }

        /**
         * Saves a model as one file, which {@code load} takes on any machine. It starts faster, gives the same bits, and needs none of
         * the original files. It holds the settings in effect. The file is written whole or not at all, and replaces only another saved file.
         */
        public void compile(String model, Path out) {
            EmbeddingModel.compile(context, locator.files(model), overrides(), batch, out);
        }

        /** Saves a model on disk, as {@link #compile(String, Path)} does. */
        public void compile(Path model, Path out) {
            EmbeddingModel.compile(context, locator.files(model), overrides(), batch, out);
        }

        private Overrides overrides() {
            return new Overrides(pooling, normalized, maxTokens, truncate);
        }

        private Embedder load(ModelFiles files) {
            return new Embedder(new EmbeddingModel(context, files, overrides(), batch), null);
        }
    }
}
