package dev.isomer.models.embedding;

import dev.isomer.models.Similarity;
import dev.isomer.models.encoder.Batcher;
import dev.isomer.models.encoder.Encoder;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderTask;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.OnnxEncoder;
import dev.isomer.models.encoder.Resources;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A loaded embedding model: texts to windows of ids, and those to vectors. Thread-safe. */
public final class EmbeddingModel {
    /** The further windows of long texts that are in memory at once, with their vectors. */
    private static final int WINDOWS_A_WORKER = 512;

    private final Resources resources;
    private final SavedFolder saved;
    private final TokenizerPipeline tokenizer;

    /** By the text of their prompts. */
    private final Map<String, WindowTokenizer> splitters = new ConcurrentHashMap<>();

    private final Pipeline pipeline;
    private final PoolingHead head;
    private final Batcher batcher;

    /** Whether whole vectors are scaled to length 1, here or by the encoder. */
    private final boolean normalized;

    /** From the first call that needs it. Guarded by this. */
    private @Nullable VectorMath math;

    /** Loads a model. */
    public EmbeddingModel(EncoderLoader loader, Overrides overrides) {
        resources = loader.resources();
        ModelParts parts = loader.parts();
        OnnxEncoder export = loader.export(
                        EncoderTask.FEATURE_EXTRACTION, overrides.pooling() != null || parts.listsPooling())
                .orElse(null);
        pipeline = Pipeline.read(parts, export, overrides);
        saved = new SavedFolder(loader.files(), parts.settings(ModelParts.TOKENIZER_CONFIG), pipeline);
        saved.settings().forEach(loader::keep);
        tokenizer = pipeline.lowerCase() ? loader.tokenizer().lowerCased() : loader.tokenizer();
        var _ = splitter(null);
        Encoder encoder = loader.encoder(EncoderTask.FEATURE_EXTRACTION, maxTokens());
        normalized = pipeline.normalized() || (export != null && export.normalizes());
        head = new PoolingHead(loader, pipeline, encoder.width());
        resources.add(head::close);
        if (overrides.dimensions() != null) {
            requireDimensions(overrides.dimensions());
        }
        batcher = loader.batcher(encoder, head, maxTokens());
    }

    /** Borrows the weights of {@code origin}, which must stay open, for steps on another schedule. */
    public EmbeddingModel(EmbeddingModel origin, Schedule schedule, Resources resources) {
        this.resources = resources;
        saved = origin.saved;
        tokenizer = origin.tokenizer;
        normalized = origin.normalized;
        pipeline = origin.pipeline;
        head = origin.head;
        batcher = origin.batcher.fork(schedule, resources);
    }

    /** Writes a folder that holds all of the model. */
    public void save(Path folder) {
        saved.write(folder);
    }

    private synchronized VectorMath math() {
        if (math == null) {
            math = new VectorMath(batcher.context(), head.width());
            resources.add(math::close);
        }
        return math;
    }

    /** Returns the tokenizer, which lowers the case of texts if the model does. */
    public TokenizerPipeline tokenizer() {
        return tokenizer;
    }

    /** Returns the number of components in a vector. */
    public int dimensions() {
        return Math.min(head.width(), pipeline.vectors().mostDimensions());
    }

    /** Refuses more dimensions than the model's whole vectors have. */
    public void requireDimensions(int dimensions) {
        if (dimensions > head.width()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    dimensions + " dimensions were asked for, but the model's vectors have " + head.width() + ".");
        }
    }

    /** Returns the prompts by their names. */
    public Map<String, String> prompts() {
        return pipeline.prompts().texts();
    }

    /** Returns how the model's vectors are compared. */
    public Similarity similarity() {
        return pipeline.vectors().similarity();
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
     * @param prompt its name, or null for the default
     * @param beforeText may throw, on any worker, to end the call
     */
    public List<TokenizedText> tokenize(
            List<String> texts, @Nullable String prompt, boolean truncate, Runnable beforeText) {
        WindowTokenizer splitter = splitter(prompt);
        return batcher.tokenize(
                texts.size(), beforeText, i -> truncate ? splitter.cut(texts.get(i)) : splitter.whole(texts.get(i)));
    }

    private WindowTokenizer splitter(@Nullable String prompt) {
        return splitters.computeIfAbsent(
                pipeline.prompts().text(prompt), text -> new WindowTokenizer(tokenizer, pipeline, text));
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
        List<float[]> averaged = IntStream.range(0, vectors.length)
                .filter(text -> texts.get(text).windows() > 1 || pipeline.isStatic())
                .mapToObj(text -> vectors[text])
                .toList();
        if (normalized && !averaged.isEmpty()) {
            math().normalize(averaged);
        }
        return vectors;
    }

    /** Keeps so many components of each vector, in place, and scales it to length 1 if the caller or the settings ask. */
    public void shorten(float[][] vectors, int dimensions, boolean unitLength) {
        boolean shorter = dimensions < head.width();
        if (shorter) {
            Arrays.setAll(vectors, text -> Arrays.copyOf(vectors[text], dimensions));
        }
        if (shorter ? unitLength || pipeline.vectors().rescales() : unitLength && !normalized) {
            math().normalize(List.of(vectors));
        }
    }

    /** Embeds windows, and adds each to its text's vector, in order. */
    private void addWindows(List<Window> windows, List<TokenizedText> texts, float[][] vectors, Runnable beforeStep) {
        float[][] rows = batcher.run(
                windows.stream()
                        .map(window -> texts.get(window.text()).window(window.index()))
                        .toList(),
                beforeStep);
        for (int i = 0; i < rows.length; i++) {
            Window window = windows.get(i);
            TokenizedText text = texts.get(window.text());
            vectors[window.text()] = requireFinite(
                    text.windows() == 1
                            ? rows[i]
                            : math().add(vectors[window.text()], rows[i], text.share(window.index())));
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
