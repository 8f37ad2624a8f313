package dev.isomer.langchain4j;

import dev.isomer.models.Quantization;
import dev.isomer.models.RankedPassage;
import dev.isomer.models.Reranker;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.output.TokenUsage;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.langchain4j.model.scoring.listener.ScoringModelListener;
import dev.langchain4j.model.scoring.request.ScoringRequest;
import dev.langchain4j.model.scoring.response.ScoringResponse;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ScoringModel} that runs in this JVM. Thread-safe. A score is a {@linkplain RankedPassage#relevance relevance} from 0
 * to 1, and has the same bits alone and in any list.
 *
 * <pre>{@code
 * try (var scoring = IsomerScoringModel.load("cross-encoder/ms-marco-MiniLM-L6-v2")) {
 *     ContentAggregator reranking = new ReRankingContentAggregator(scoring);
 * }
 * }</pre>
 */
public final class IsomerScoringModel implements ScoringModel, AutoCloseable {
    private final ModelSource<Reranker> source;
    private final Reranker reranker;
    private final List<ScoringModelListener> listeners;
    private volatile boolean closed;

    private IsomerScoringModel(Builder builder) {
        source = builder.source;
        source.requireOwnedFor(builder.quantization);
        listeners = builder.listeners;
        reranker = source.opener().get();
    }

    /** Loads a model with the default options, as {@link Reranker#load(String)} does. */
    public static IsomerScoringModel load(String model) {
        return builder().model(model).build();
    }

    /** Returns a builder that needs only a model. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public Response<List<Double>> scoreAll(List<TextSegment> segments, String query) {
        if (segments.isEmpty()) {
            return Response.from(List.of(), new TokenUsage(0));
        }
        ScoringResponse response = score(ScoringRequest.builder()
                .query(query)
                .documents(segments.stream().map(TextSegment::text).toList())
                .build());
        return Response.from(response.scores(), response.tokenUsage());
    }

    @Override
    public ScoringResponse doScore(ScoringRequest request) {
        try {
            if (closed) {
                throw new IsomerException(Reason.CLOSED, "The scoring model is closed.");
            }
            List<RankedPassage> passages = reranker.rank(request.query(), request.documents());
            return ScoringResponse.builder()
                    .scores(passages.stream()
                            .sorted(Comparator.comparingInt(RankedPassage::index))
                            .map(passage -> (double) passage.relevance())
                            .toList())
                    .modelName(source.name())
                    .tokenUsage(new TokenUsage(
                            passages.stream().mapToInt(RankedPassage::tokens).sum()))
                    .build();
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    @Override
    public CompletableFuture<ScoringResponse> doScoreAsync(ScoringRequest request) {
        return AsyncCall.start(() -> doScore(request));
    }

    @Override
    public List<ScoringModelListener> listeners() {
        return listeners;
    }

    /** Refuses further requests, and closes the reranker unless it is borrowed. Closing again does nothing. */
    @Override
    public void close() {
        closed = true;
        if (source.owned()) {
            reranker.close();
        }
    }

    /** The model and its settings. */
    public static final class Builder {
        private ModelSource<Reranker> source = ModelSource.missing();
        private @Nullable Quantization quantization;
        private List<ScoringModelListener> listeners = List.of();

        private Builder() {}

        /** Sets the model to load, by any name that {@link Reranker#load(String)} takes. */
        public Builder model(String name) {
            source = new ModelSource<>(
                    Objects.requireNonNull(name, "name"),
                    () -> ModelSource.with(Reranker.builder(), quantization).load(name),
                    true);
            return this;
        }

        /** Borrows a loaded reranker, which its owner closes. */
        public Builder model(Reranker borrowed) {
            source = ModelSource.borrowed(borrowed);
            return this;
        }

        /** Sets how a model that is loaded by name multiplies. */
        public Builder quantize(Quantization type) {
            quantization = Objects.requireNonNull(type, "type");
            return this;
        }

        /** Sets the listeners for each request, response and error. */
        public Builder listeners(List<? extends ScoringModelListener> all) {
            listeners = List.copyOf(all);
            return this;
        }

        /** Loads the model, unless it is borrowed. */
        public IsomerScoringModel build() {
            return new IsomerScoringModel(this);
        }
    }
}
