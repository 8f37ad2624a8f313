package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.classification.ClassificationModel;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.models.encoder.Job;
import dev.isomer.models.encoder.ModelHandle;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Tokenizer;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A model that labels texts or finds entities in them, as transformers' pipelines do.
 *
 * <pre>{@code
 * try (var classifier = Classifier.load("distilbert/distilbert-base-uncased-finetuned-sst-2-english")) {
 *     String label = classifier.classify("A gripping film.").label();
 * }
 * }</pre>
 *
 * <p>A text of more than {@link #maxTokens} is read whole, in windows that overlap, unless {@linkplain Builder#truncate
 * cutting} is asked for. Labels that exclude each other get the mean of their windows' probabilities. Independent labels and
 * zero-shot candidates are each scored by their best window. An entity is found once, whichever windows it lies in.
 *
 * <p>A result has the same bits alone, in any list, and on any schedule and target. Any number of threads may call one
 * classifier at once. Interrupting a caller cancels its call. So does a {@code cancelled} that returns true, with {@link
 * Reason#CANCELLED}; it is asked before each step, on any worker, so it must be quick.
 *
 * <p>Every refusal is an {@link IsomerException}.
 */
public final class Classifier implements AutoCloseable {
    private final ModelHandle<ClassificationModel> handle;
    private final ClassificationModel model;

    private Classifier(ModelHandle<ClassificationModel> handle) {
        this.handle = handle;
        this.model = handle.model();
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static Classifier load(String model) {
        return builder().load(model);
    }

    /** Loads a model on disk with the default options. */
    public static Classifier load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the model's own labels, in its order. */
    public List<String> labels() {
        return model.labels();
    }

    /** Returns whether the model labels tokens, for {@link #entities}, and not whole texts, for {@link #classify}. */
    public boolean classifiesTokens() {
        return model.classifiesTokens();
    }

    /** Returns the model's tokenizer. */
    public Tokenizer tokenizer() {
        return model.tokenizer();
    }

    /** Returns the most tokens that the model reads at once, its special tokens included. */
    public int maxTokens() {
        return model.maxTokens();
    }

    /** Returns whether a text of more than {@link #maxTokens} is cut, and not read whole. */
    public boolean truncates() {
        return model.truncates();
    }

    /** Classifies one text by the model's own labels. */
    public Classification classify(String text) {
        return classify(List.of(text)).getFirst();
    }

    /** Classifies texts, faster than one by one, and returns their results in the same order. */
    public List<Classification> classify(List<String> texts) {
        return classify(texts, () -> false);
    }

    /** Classifies texts, unless the call is cancelled. */
    public List<Classification> classify(List<String> texts, BooleanSupplier cancelled) {
        return handle.call(cancelled, check -> model.classify(List.copyOf(texts), check));
    }

    /** Classifies one text by candidate labels. The model must have been trained on entailment. */
    public Classification classify(String text, ZeroShot candidates) {
        return classify(List.of(text), candidates).getFirst();
    }

    /** Classifies texts by candidate labels. The model reads each text once for each label. */
    public List<Classification> classify(List<String> texts, ZeroShot candidates) {
        return classify(texts, candidates, () -> false);
    }

    /** Classifies texts by candidate labels, unless the call is cancelled. */
    public List<Classification> classify(List<String> texts, ZeroShot candidates, BooleanSupplier cancelled) {
        return handle.call(cancelled, check -> model.classify(List.copyOf(texts), candidates, check));
    }

    /** Classifies two texts together. If they are too long, each window has a part of the longer and all of the shorter. */
    public Classification classifyPair(String first, String second) {
        return classifyPairs(List.of(new TextPair(first, second))).getFirst();
    }

    /** Classifies pairs of texts, and returns their results in the same order. */
    public List<Classification> classifyPairs(List<TextPair> pairs) {
        return classifyPairs(pairs, () -> false);
    }

    /** Classifies pairs of texts, unless the call is cancelled. */
    public List<Classification> classifyPairs(List<TextPair> pairs, BooleanSupplier cancelled) {
        return handle.call(cancelled, check -> model.classifyPairs(List.copyOf(pairs), check));
    }

    /** Returns the entities of one text, in the order in which they stand. The model must {@linkplain #classifiesTokens classify tokens}. */
    public List<Entity> entities(String text) {
        return entities(List.of(text)).getFirst();
    }

    /** Returns the entities of each text. */
    public List<List<Entity>> entities(List<String> texts) {
        return entities(texts, () -> false);
    }

    /** Returns the entities of each text, unless the call is cancelled. */
    public List<List<Entity>> entities(List<String> texts, BooleanSupplier cancelled) {
        return handle.call(cancelled, check -> model.entities(List.copyOf(texts), check));
    }

    /**
     * Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays
     * open. Closing again does nothing.
     */
    @Override
    public void close() {
        handle.close();
    }

    /** The options of a classifier. */
    public static final class Builder extends EncoderBuilder<Classifier, Builder> {
        private @Nullable Boolean truncate;
        private @Nullable Aggregation aggregation;

        private Builder() {}

        /** Sets whether a text of more than {@link Classifier#maxTokens} is cut. By default it is read whole. */
        public Builder truncate(boolean cut) {
            truncate = cut;
            return this;
        }

        /** Sets how a token classifier's tags become entities. The default is {@link Aggregation#SIMPLE}. */
        public Builder aggregation(Aggregation way) {
            aggregation = Objects.requireNonNull(way, "way");
            return this;
        }

        @Override
        Builder self() {
            return this;
        }

        @Override
        Classifier load(ModelFiles files, EncoderOptions options) {
            return new Classifier(EncoderLoader.load(Job.CLASSIFY, files, options, this::model));
        }

        @Override
        void compile(ModelFiles files, EncoderOptions options, Path out) {
            EncoderLoader.compile(Job.CLASSIFY, files, options, this::model, out);
        }

        private ClassificationModel model(EncoderLoader loader) {
            return new ClassificationModel(loader, truncate, aggregation);
        }
    }
}
