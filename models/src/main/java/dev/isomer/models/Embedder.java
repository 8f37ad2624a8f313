package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.embedding.EmbeddingModel;
import dev.isomer.models.embedding.NamedPrompts;
import dev.isomer.models.embedding.Overrides;
import dev.isomer.models.embedding.TokenizedText;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.models.encoder.Job;
import dev.isomer.models.encoder.ModelHandle;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.text.Tokenizer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A model that turns texts into vectors, as sentence-transformers does.
 *
 * <pre>{@code
 * try (var embedder = Embedder.load("sentence-transformers/all-MiniLM-L6-v2")) {
 *     float[] query = embedder.embedQuery("Why is the sky blue?").vector();
 *     for (Embedding document : embedder.embedDocuments(texts)) {
 *         float score = embedder.similarity(query, document.vector());
 *     }
 * }
 * }</pre>
 *
 * <p>A text of more than {@link #maxTokens} is embedded whole, unless {@linkplain Builder#truncate cutting} is asked for: the
 * vectors of its windows are averaged by their token counts, and normalized if the model normalizes.
 *
 * <p>A text's vector has the same bits alone, in any list, and on any schedule and target. Any number of threads may call
 * one embedder at once, and calls that wait together share a step; calls to its {@linkplain #fork forks} run side by side.
 * Interrupting a caller cancels its call.
 *
 * <p>Every refusal is an {@link IsomerException}, and so is a vector that is not finite.
 */
public final class Embedder implements AutoCloseable {
    private static final EmbeddingOptions QUERY =
            EmbeddingOptions.builder().prompt(NamedPrompts.QUERY).build();
    private static final EmbeddingOptions DOCUMENT =
            EmbeddingOptions.builder().prompt(NamedPrompts.DOCUMENT).build();

    private final ModelHandle<EmbeddingModel> handle;
    private final EmbeddingModel model;

    private Embedder(ModelHandle<EmbeddingModel> handle) {
        this.handle = handle;
        this.model = handle.model();
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static Embedder load(String model) {
        return builder().load(model);
    }

    /** Loads the model in a folder, or in a safetensors, GGUF or ONNX file, with the default options. */
    public static Embedder load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the model's tokenizer. */
    public Tokenizer tokenizer() {
        return model.tokenizer().asTokenizer();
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

    /** Returns the prompts by their names. There is always a {@code query} and a {@code document}, which may be empty. */
    public Map<String, String> prompts() {
        return model.prompts();
    }

    /** Returns the way to compare vectors that the model states, or else the cosine. */
    public Similarity similarity() {
        return model.similarity();
    }

    /** Compares two vectors in that way. A larger number means more alike. */
    public float similarity(float[] a, float[] b) {
        return similarity().between(a, b);
    }

    /** Embeds a text to search with, after the prompt {@code query}. */
    public Embedding embedQuery(String text) {
        return embed(List.of(text), QUERY).getFirst();
    }

    /** Embeds texts to be searched, each after the prompt {@code document}. */
    public List<Embedding> embedDocuments(List<String> texts) {
        return embed(texts, DOCUMENT);
    }

    /** Embeds one text, which may be empty, after the default prompt if there is one. */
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
        return embed(texts, EmbeddingOptions.builder().build(), cancelled);
    }

    /** Embeds texts with a prompt, a number of dimensions or other options for this call alone. */
    public List<Embedding> embed(List<String> texts, EmbeddingOptions options) {
        return embed(texts, options, () -> false);
    }

    /** Does so unless the call is cancelled, as {@link #embed(List, BooleanSupplier)} describes. */
    public List<Embedding> embed(List<String> texts, EmbeddingOptions options, BooleanSupplier cancelled) {
        int dimensions = Objects.requireNonNullElse(options.dimensions, dimensions());
        boolean truncate = Objects.requireNonNullElse(options.truncate, truncates());
        model.requireDimensions(dimensions);
        return handle.call(cancelled, check -> {
            List<TokenizedText> read = model.tokenize(List.copyOf(texts), options.prompt, truncate, check);
            float[][] vectors = model.embed(read, check);
            model.shorten(vectors, dimensions, options.unitLength);
            return IntStream.range(0, vectors.length)
                    .mapToObj(i -> new Embedding(
                            vectors[i], read.get(i).tokens(), read.get(i).truncated()))
                    .toList();
        });
    }

    /**
     * Returns an embedder that shares this one's weights and options, and runs on another schedule in workspaces of its own.
     * Closing it frees those. Closing this embedder closes it too. The schedule is borrowed.
     */
    public Embedder fork(Schedule schedule) {
        Objects.requireNonNull(schedule, "schedule");
        return new Embedder(handle.fork((origin, resources) -> new EmbeddingModel(origin, schedule, resources)));
    }

    /**
     * Writes the model into a new or empty folder, from which {@link #load(Path)} gives the same vectors with no network.
     * The folder gets the settings in effect, and the weights and the tokenizer as they were loaded, even if their files
     * have since been removed or replaced. If a file of weights was overwritten in place, or anything else fails, this
     * throws and leaves the folder as it was. A model that was loaded from a jar cannot be saved.
     */
    public void save(Path folder) {
        var _ = handle.call(() -> false, _ -> {
            model.save(folder);
            return folder;
        });
    }

    /**
     * Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays
     * open. Closing again does nothing.
     */
    @Override
    public void close() {
        handle.close();
    }

    /** The options of an embedder. The context and the batch size change no bit of a vector. */
    public static final class Builder extends EncoderBuilder<Embedder, Builder> {
        private @Nullable Pooling pooling;
        private @Nullable Boolean normalized;
        private @Nullable Boolean truncate;
        private @Nullable Integer dimensions;
        private final Map<String, String> prompts = new HashMap<>();
        private @Nullable String defaultPrompt;

        private Builder() {}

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
         * Keeps so many of each vector's first components, for a model that was trained for it (Matryoshka). As in
         * sentence-transformers, they are cut after the model has normalized, and so have a length below 1 unless
         * {@code normalize(true)} is set too. More than the model has is refused at load.
         */
        public Builder dimensions(int count) {
            dimensions = TextModel.positive("The number of dimensions", count);
            return this;
        }

        /** Adds a prompt, or replaces the model's own of that name, as in {@code prompt("query", "query: ")}. */
        public Builder prompt(String name, String text) {
            prompts.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(text, "text"));
            return this;
        }

        /** Sets the prompt, by its name, for the calls that name none. The default is the model's own choice, usually none. */
        public Builder defaultPrompt(String name) {
            defaultPrompt = Objects.requireNonNull(name, "name");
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
        @Override
        public Builder maxTokens(int tokens) {
            return super.maxTokens(tokens);
        }

        // Compiled programs link to these by their exact return types, which erasure would lose.

        @Override
        public Builder context(Context borrowed) {
            return super.context(borrowed);
        }

        @Override
        public Builder batch(int texts) {
            return super.batch(texts);
        }

        @Override
        public Builder revision(String name) {
            return super.revision(name);
        }

        @Override
        public Builder downloadListener(DownloadListener progress) {
            return super.downloadListener(progress);
        }

        @Override
        public Embedder load(String model) {
            return super.load(model);
        }

        @Override
        public Embedder load(Path model) {
            return super.load(model);
        }

        @Override
        public Embedder loadResource(ClassLoader loader, String folder) {
            return super.loadResource(loader, folder);
        }

        @Override
        Builder self() {
            return this;
        }

        @Override
        Embedder load(ModelFiles files, EncoderOptions options) {
            return new Embedder(EncoderLoader.load(Job.EMBED, files, options, model(options)));
        }

        @Override
        void compile(ModelFiles files, EncoderOptions options, Path out) {
            EncoderLoader.compile(Job.EMBED, files, options, model(options), out);
        }

        private Function<EncoderLoader, EmbeddingModel> model(EncoderOptions options) {
            Overrides overrides = new Overrides(
                    pooling, normalized, options.maxTokens(), truncate, dimensions, Map.copyOf(prompts), defaultPrompt);
            return loader -> new EmbeddingModel(loader, overrides);
        }
    }
}
