package dev.isomer.langchain4j;

import dev.isomer.models.Embedder;
import dev.isomer.models.EmbeddingOptions;
import dev.isomer.models.Quantization;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.listener.EmbeddingModelListener;
import dev.langchain4j.model.embedding.request.EmbeddingInput;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.embedding.request.EmbeddingParameter;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.embedding.request.EmbeddingRequestParameters;
import dev.langchain4j.model.embedding.response.EmbeddingResponse;
import dev.langchain4j.model.output.TokenUsage;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * An {@link EmbeddingModel} that runs in this JVM. Thread-safe. A text's vector has the same bits alone and in any list.
 *
 * <pre>{@code
 * try (var embeddings = IsomerEmbeddingModel.load("sentence-transformers/all-MiniLM-L6-v2")) {
 *     float[] vector = embeddings.embed("Why is the sky blue?").content().vector();
 * }
 * }</pre>
 */
public final class IsomerEmbeddingModel implements EmbeddingModel, AutoCloseable {
    private final ModelSource<Embedder> source;
    private final Embedder embedder;
    private final boolean truncate;
    private final List<EmbeddingModelListener> listeners;
    private volatile boolean closed;

    private IsomerEmbeddingModel(Builder builder) {
        source = builder.source;
        source.requireOwnedFor(builder.quantization);
        listeners = builder.listeners;
        embedder = source.opener().get();
        truncate = Objects.requireNonNullElse(builder.truncate, embedder.truncates());
    }

    /** Loads a model with the default options, as {@link Embedder#load(String)} does. */
    public static IsomerEmbeddingModel load(String model) {
        return builder().model(model).build();
    }

    /** Returns a builder that needs only a model. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public Set<EmbeddingParameter<?>> supportedParameters() {
        return Set.of(EmbeddingRequestParameters.INPUT_TYPE, EmbeddingRequestParameters.DIMENSIONS);
    }

    @Override
    public EmbeddingResponse doEmbed(EmbeddingRequest request) {
        List<dev.isomer.models.Embedding> results = vectors(request);
        return EmbeddingResponse.builder()
                .embeddings(results.stream()
                        .map(result -> Embedding.from(result.vector()))
                        .toList())
                .modelName(modelName())
                .tokenUsage(new TokenUsage(results.stream()
                        .mapToInt(dev.isomer.models.Embedding::tokens)
                        .sum()))
                .build();
    }

    private List<dev.isomer.models.Embedding> vectors(EmbeddingRequest request) {
        try {
            if (closed) {
                throw new IsomerException(Reason.CLOSED, "The embedding model is closed.");
            }
            EmbeddingOptions.Builder options = EmbeddingOptions.builder().truncate(truncate);
            if (request.inputType() != null) {
                options.prompt(request.inputType() == EmbeddingInputType.QUERY ? "query" : "document");
            }
            if (request.dimensions() != null) {
                options.dimensions(request.dimensions());
            }
            return embedder.embed(
                    request.inputs().stream().map(EmbeddingInput::text).toList(), options.build());
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    @Override
    public CompletableFuture<EmbeddingResponse> doEmbedAsync(EmbeddingRequest request) {
        return AsyncCall.start(() -> doEmbed(request));
    }

    @Override
    public int dimension() {
        return embedder.dimensions();
    }

    @Override
    public String modelName() {
        return source.name();
    }

    @Override
    public List<EmbeddingModelListener> listeners() {
        return listeners;
    }

    /** Refuses further requests, and closes the embedder unless it is borrowed. Closing again does nothing. */
    @Override
    public void close() {
        closed = true;
        if (source.owned()) {
            embedder.close();
        }
    }

    /** The model and its settings. */
    public static final class Builder {
        private ModelSource<Embedder> source = ModelSource.missing();
        private @Nullable Boolean truncate;
        private @Nullable Quantization quantization;
        private List<EmbeddingModelListener> listeners = List.of();

        private Builder() {}

        /** Sets the model to load, by any name that {@link Embedder#load(String)} takes. */
        public Builder model(String name) {
            source = new ModelSource<>(
                    Objects.requireNonNull(name, "name"),
                    () -> ModelSource.with(Embedder.builder(), quantization).load(name),
                    true);
            return this;
        }

        /** Borrows a loaded embedder, which its owner closes. */
        public Builder model(Embedder borrowed) {
            source = ModelSource.borrowed(borrowed);
            return this;
        }

        /**
         * Sets whether a text past the model's limit is cut. By default it is embedded whole, unless the embedder itself
         * {@linkplain Embedder#truncates truncates}.
         */
        public Builder truncate(boolean cut) {
            truncate = cut;
            return this;
        }

        /** Sets how a model that is loaded by name multiplies. */
        public Builder quantize(Quantization type) {
            quantization = Objects.requireNonNull(type, "type");
            return this;
        }

        /** Sets what hears of each request, response and error. */
        public Builder listeners(List<? extends EmbeddingModelListener> all) {
            listeners = List.copyOf(all);
            return this;
        }

        /** Loads the model, unless it is borrowed. */
        public IsomerEmbeddingModel build() {
            return new IsomerEmbeddingModel(this);
        }
    }
}
