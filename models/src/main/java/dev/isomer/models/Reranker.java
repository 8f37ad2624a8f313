package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.models.encoder.Job;
import dev.isomer.models.encoder.ModelHandle;
import dev.isomer.models.reranking.RerankingModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Tokenizer;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A model that scores how well passages answer a query, as sentence-transformers' {@code CrossEncoder} does.
 *
 * <pre>{@code
 * try (var reranker = Reranker.load("cross-encoder/ms-marco-MiniLM-L6-v2")) {
 *     RankedPassage best = reranker.rank("Why is the sky blue?", passages).getFirst();
 * }
 * }</pre>
 *
 * <p>A passage that does not fit {@link #maxTokens} beside the query is scored in overlapping windows, and gets its best
 * window's score. A query that leaves too little room is refused with {@link Reason#TOO_LONG}.
 *
 * <p>A score has the same bits alone, in any list, and on any schedule and target. Any number of threads may call one
 * reranker at once, and calls that wait together share a step. Interrupting a caller cancels its call.
 *
 * <p>Every refusal is an {@link IsomerException}, and so is a score that is not finite.
 */
public final class Reranker implements AutoCloseable {
    private final ModelHandle<RerankingModel> handle;

    private Reranker(ModelHandle<RerankingModel> handle) {
        this.handle = handle;
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static Reranker load(String model) {
        return builder().load(model);
    }

    /** Loads a model on disk with the default options. */
    public static Reranker load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the model's tokenizer. */
    public Tokenizer tokenizer() {
        return handle.model().tokenizer();
    }

    /** Returns the most tokens that the model reads at once: the query, a passage, and those that it adds. */
    public int maxTokens() {
        return handle.model().maxTokens();
    }

    /** Returns each passage's {@linkplain RankedPassage#score score}, in the passages' order. */
    public float[] score(String query, List<String> passages) {
        return score(query, passages, () -> false);
    }

    /**
     * Scores passages, unless the call is cancelled.
     *
     * @param cancelled asked before each step, on any worker, so it must be quick; true ends the call with {@link
     *     Reason#CANCELLED}
     */
    public float[] score(String query, List<String> passages, BooleanSupplier cancelled) {
        List<RankedPassage> scored = scored(query, passages, cancelled);
        float[] scores = new float[scored.size()];
        scored.forEach(passage -> scores[passage.index()] = passage.score());
        return scores;
    }

    /** Returns all the passages with their scores, the best first. Those with equal scores keep their order. */
    public List<RankedPassage> rank(String query, List<String> passages) {
        return rank(query, passages, () -> false);
    }

    /** Ranks passages, unless the call is cancelled as in {@link #score(String, List, BooleanSupplier)}. */
    public List<RankedPassage> rank(String query, List<String> passages, BooleanSupplier cancelled) {
        return scored(query, passages, cancelled).stream()
                .sorted(Comparator.comparingDouble(RankedPassage::score).reversed())
                .toList();
    }

    private List<RankedPassage> scored(String query, List<String> passages, BooleanSupplier cancelled) {
        Objects.requireNonNull(query, "query");
        List<String> texts = List.copyOf(passages);
        List<RerankingModel.Score> scores =
                handle.call(cancelled, check -> handle.model().score(query, texts, check));
        return IntStream.range(0, texts.size())
                .mapToObj(i -> new RankedPassage(i, texts.get(i), scores.get(i)))
                .toList();
    }

    /** Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays open. */
    @Override
    public void close() {
        handle.close();
    }

    /** The options of a reranker. */
    public static final class Builder extends EncoderBuilder<Reranker, Builder> {
        private @Nullable String instruction;

        private Builder() {}

        /**
         * Tells Qwen3-Reranker what makes a passage relevant, in place of answering a web search. A model that takes no
         * instruction is refused at load.
         */
        public Builder instruction(String text) {
            instruction = Objects.requireNonNull(text, "text");
            return this;
        }

        @Override
        Builder self() {
            return this;
        }

        @Override
        Reranker load(ModelFiles files, EncoderOptions options) {
            return new Reranker(EncoderLoader.load(Job.RERANK, files, options, this::model));
        }

        @Override
        void compile(ModelFiles files, EncoderOptions options, Path out) {
            EncoderLoader.compile(Job.RERANK, files, options, this::model, out);
        }

        private RerankingModel model(EncoderLoader loader) {
            return new RerankingModel(loader, instruction);
        }
    }
}
