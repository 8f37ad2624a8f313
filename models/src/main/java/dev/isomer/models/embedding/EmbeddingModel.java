package dev.isomer.models.embedding;

import dev.isomer.models.encoder.Batcher;
import dev.isomer.models.encoder.Encoder;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.OnnxEncoder;
import dev.isomer.models.encoder.Resources;
import dev.isomer.models.encoder.Task;
import dev.isomer.models.encoder.Tokens;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A loaded embedding model: texts to windows of ids, and those to vectors. Thread-safe. */
public final class EmbeddingModel {
    /** The further windows of long texts that are in memory at once, with their vectors. */
    private static final int WINDOWS_A_WORKER = 512;

    private final Resources resources;
    private final SavedFolder saved;
    private final WindowTokenizer splitter;
    private final Pipeline pipeline;
    private final PoolingHead head;
    private final Batcher batcher;

    /** Whether the head or the encoder scales vectors to length 1. */
    private final boolean normalized;

    /** From the first long text. Guarded by this. */
    private @Nullable WindowMean mean;

    /** Loads a model. */
    public EmbeddingModel(EncoderLoader loader, Overrides overrides) {
        resources = loader.resources();
        ModelParts parts = loader.parts();
        OnnxEncoder export = loader.export(Task.FEATURE_EXTRACTION, overrides.pooling() != null || parts.listsPooling())
                .orElse(null);
        pipeline = Pipeline.read(parts, export, overrides);
        saved = new SavedFolder(loader.files(), parts.settings(ModelParts.TOKENIZER_CONFIG), pipeline);
        saved.settings().forEach(loader::keep);
        splitter = new WindowTokenizer(loader.tokenizer(), pipeline);
        Encoder encoder = loader.encoder(Task.FEATURE_EXTRACTION, maxTokens());
        normalized = pipeline.normalized() || (export != null && export.normalizes());
        head = new PoolingHead(loader.context(), pipeline, encoder.width(), splitter.skippedTokens(), loader.files());
        resources.add(head::close);
        batcher = loader.batcher(encoder, head, maxTokens());
    }

    /** Borrows the weights of {@code origin}, which must stay open, for steps on another schedule. */
    public EmbeddingModel(EmbeddingModel origin, Schedule schedule, Resources resources) {
        this.resources = resources;
        saved = origin.saved;
        splitter = origin.splitter;
        normalized = origin.normalized;
        pipeline = origin.pipeline;
        head = origin.head;
        batcher = origin.batcher.fork(schedule, resources);
    }

    /** Writes a folder that holds all of the model. */
    public void save(Path folder) {
        saved.write(folder);
    }

    private synchronized WindowMean mean() {
        if (mean == null) {
            mean = new WindowMean(batcher.context(), head.width(), normalized);
            resources.add(mean::close);
        }
        return mean;
    }

    /** Returns the tokenizer, which lowers the case of texts if the model does. */
    public TokenizerPipeline tokenizer() {
        return splitter.tokenizer();
    }

    /** Returns the number of components in a vector. */
    public int dimensions() {
        return Math.min(head.width(), pipeline.mostDimensions());
    }

    /** Returns the most tokens of a window. */
    public int maxTokens() {
        return pipeline.maxTokens();
    }

    /** Returns whether long texts are to be cut, where a call does not say. */
    public boolean truncates() {
        return pipeline.truncates();
    }

    /**
     * Returns the ids that the model reads of each text.
     *
     * @param beforeText may throw, on any worker, to end the call
     */
    public List<TokenizedText> tokenize(List<String> texts, boolean truncate, Runnable beforeText) {
        return batcher.tokenize(
                texts.size(), beforeText, i -> truncate ? splitter.cut(texts.get(i)) : splitter.whole(texts.get(i)));
    }

    private record Window(int text, int index) {}

    /**
     * Returns the vector of each text. That of no ids at all is zeros.
     *
     * @param beforeStep may throw, on any worker, to end the call
     */
    public float[][] embed(List<TokenizedText> texts, Runnable beforeStep) {
        float[][] vectors = new float[texts.size()][];
        List<Window> waiting = new ArrayList<>();
        int further = 0;
        for (int text = 0; text < vectors.length; text++) {
            for (int index = 0; index < texts.get(text).windows(); index++) {
                waiting.add(new Window(text, index));
                if (index > 0
                        && ++further
                                == WINDOWS_A_WORKER
                                        * batcher.context().schedule().parallelism()) {
                    addWindows(waiting, texts, vectors, beforeStep);
                    waiting.clear();
                    further = 0;
                }
            }
        }
        addWindows(waiting, texts, vectors, beforeStep);
        if (dimensions() < head.width()) {
            Arrays.setAll(vectors, text -> Arrays.copyOf(vectors[text], dimensions()));
        }
        return vectors;
    }

    /** Embeds windows, and adds each to its text's vector, in order. */
    private void addWindows(List<Window> windows, List<TokenizedText> texts, float[][] vectors, Runnable beforeStep) {
        float[][] rows = batcher.run(
                windows.stream()
                        .map(window -> new Tokens(texts.get(window.text()).window(window.index())))
                        .toList(),
                beforeStep);
        for (int i = 0; i < rows.length; i++) {
            Window window = windows.get(i);
            TokenizedText text = texts.get(window.text());
            vectors[window.text()] = requireFinite(
                    text.windows() == 1 ? rows[i] : mean().add(vectors[window.text()], rows[i], text, window.index()));
        }
    }

    private static float[] requireFinite(float[] vector) {
        for (float component : vector) {
            if (!Float.isFinite(component)) {
                throw new IsomerException(
                        Reason.IO,
                        "The embedding model gave a vector that holds " + component
                                + ". Its weights are damaged or not finite, or its values overflow.");
            }
        }
        return vector;
    }
}
