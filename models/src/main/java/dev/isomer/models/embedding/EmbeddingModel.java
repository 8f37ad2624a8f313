package dev.isomer.models.embedding;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedFile;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import dev.isomer.text.tokenizer.TokenizerTables;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A loaded embedding model: texts to windows of ids, and those to vectors in steps of like lengths. Thread-safe. */
public final class EmbeddingModel implements AutoCloseable {
    private static final int TEXTS_A_TASK = 16;

    /** With so many steps for each worker, the wait for the last one costs less than sharing every step would. */
    private static final int STEPS_A_WORKER = 6;

    /** The further windows of long texts that are in memory at once, with their vectors. */
    private static final int WINDOWS_A_WORKER = 512;

    /** The longest text whose schedules a saved model holds. */
    private static final int PLANNED_TOKENS = 512;

    private final Context context;
    private final SavedFolder saved;
    private final TextSplitter splitter;
    private final Pipeline pipeline;
    private final int batch;
    private final Encoder encoder;
    private final Head head;

    /** Whether the head or the encoder scales vectors to length 1. */
    private final boolean normalized;

    /** Where all workers share each step. */
    private final Lane shared;

    /** A lane for each worker by itself, from the first call that has enough steps. Guarded by this. */
    private final List<Lane> own = new ArrayList<>();

    /** From the first long text. Guarded by this. */
    private @Nullable WindowMean mean;

    /** Frees what has been loaded, the latest first. */
    private final Deque<Runnable> releases = new ArrayDeque<>();

    /**
     * Loads a model into the borrowed context or, if there is none, into one of its own.
     *
     * @param batch the most texts in a step
     */
    public EmbeddingModel(@Nullable Context borrowed, ModelFiles files, Overrides overrides, int batch) {
        this(borrowed, files, overrides, batch, false);
    }

    private EmbeddingModel(
            @Nullable Context borrowed, ModelFiles files, Overrides overrides, int batch, boolean saving) {
        this.batch = batch;
        // A saved model keeps what it has read, for save().
        try (ModelStore store = ModelStore.open(
                files, ModelKind.EMBEDDING, saving || files.saved().isPresent())) {
            ModelParts parts = ModelParts.of(store.isSaved() ? SavedEmbedder.files(store) : files);
            Optional<ModelParts.OnnxFile> onnx = parts.onnx();
            context = borrowed == null ? Context.create() : borrowed;
            if (borrowed == null) {
                releases.push(context::close);
            }
            LoadedFiles loaded = new LoadedFiles(store);
            releases.push(loaded::close);
            if (!store.isSaved()) {
                parts.addSmallFiles(loaded);
            }
            TokenizerPipeline tokenizer = store.part(
                    TokenizerTables.ENTRY,
                    () -> TokenizerPipeline.load(parts.encoder()),
                    TokenizerTables::write,
                    tables -> TokenizerTables.read(tables, store.name()));
            OnnxEncoder export = null;
            if (onnx.isPresent()) {
                int firstPosition = EncoderConfig.firstPosition(parts.settings(ModelParts.CONFIG));
                boolean poolingKnown = overrides.pooling() != null || parts.listsPooling();
                export = new OnnxEncoder(context, onnx.get(), firstPosition, poolingKnown, loaded);
                releases.push(export::close);
            }
            // What can be refused from the small files is refused before safetensors are fetched.
            pipeline = Pipeline.read(parts, export, overrides);
            saved = new SavedFolder(loaded, parts.settings(ModelParts.TOKENIZER_CONFIG), pipeline);
            EncoderConfig config = export != null
                    ? null
                    : EncoderConfig.read(
                            parts.encoder().readObject(parts.encoder().require(ModelParts.CONFIG)));
            splitter = new TextSplitter(tokenizer, pipeline);
            if (config == null) {
                encoder = Objects.requireNonNull(export);
            } else {
                Path weights = loaded.addSafetensors("", parts.safetensors());
                encoder = new SafetensorsEncoder(
                        context, config, weights, new SavedTensors(store, ""), maxTokens(), parts.listsPooling());
                releases.push(encoder::close);
            }
            normalized = pipeline.normalized() || (export != null && export.normalizes());
            head = new Head(context, pipeline, encoder.hidden(), splitter.skippedTokens(), loaded);
            releases.push(head::close);
            shared = lane(context);
            if (store.isSaving()) {
                SavedEmbedder.keep(store, saved);
            }
        } catch (RuntimeException | Error failure) {
            close();
            throw failure;
        }
    }

    /** Borrows the weights of {@code origin}, which must stay open, for lanes on another schedule. */
    public EmbeddingModel(EmbeddingModel origin, Schedule schedule) {
        context = origin.context.withSchedule(schedule);
        saved = origin.saved;
        splitter = origin.splitter;
        normalized = origin.normalized;
        pipeline = origin.pipeline;
        batch = origin.batch;
        encoder = origin.encoder;
        head = origin.head;
        shared = lane(context);
    }

    /** Loads a model, saves it in {@code out} with the settings in effect, and frees it. */
    public static void compile(@Nullable Context borrowed, ModelFiles files, Overrides overrides, int batch, Path out) {
        SavedFile.requireWritable(out);
        try (EmbeddingModel model = new EmbeddingModel(borrowed, files, overrides, batch, true)) {
            // One text of each of several lengths plans the kernels that a first call is likely to need.
            for (int tokens = 2;
                    tokens <= Math.min(model.maxTokens(), PLANNED_TOKENS);
                    tokens += Math.ceilDiv(tokens, 2)) {
                var _ = model.encode(List.of(new int[tokens]), () -> {});
            }
            ModelStore store = model.saved.files().store();
            store.keepSchedules(model.context);
            store.write(out);
        }
    }

    /** Writes a folder that holds all of the model. */
    public void save(Path folder) {
        saved.write(folder);
    }

    private Lane lane(Context view) {
        int tokens = Step.mostTokens(view.schedule().parallelism());
        int texts = Math.min(batch, tokens);
        Lane lane = encoder.lane(view, head, texts, Math.clamp(tokens, maxTokens(), texts * maxTokens()));
        releases.push(lane::close);
        return lane;
    }

    private synchronized Lane ownLane(int worker) {
        while (own.size() <= worker) {
            own.add(lane(context.withSchedule(Schedule.sequential().withSink(context.sink()))));
        }
        return own.get(worker);
    }

    private synchronized WindowMean mean() {
        if (mean == null) {
            mean = new WindowMean(context, head.width(), normalized);
            releases.push(mean::close);
        }
        return mean;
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
        TokenizedText[] all = new TokenizedText[texts.size()];
        context.schedule().forEach("tokenize", all.length, TEXTS_A_TASK, index -> {
            int i = Math.toIntExact(index);
            beforeText.run();
            all[i] = truncate ? splitter.cut(texts.get(i)) : splitter.whole(texts.get(i));
        });
        return List.of(all);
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
                        && ++further == WINDOWS_A_WORKER * context.schedule().parallelism()) {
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
        float[][] rows = encode(
                windows.stream()
                        .map(window -> texts.get(window.text()).window(window.index()))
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

    /** Returns the vector of each window's ids. */
    private float[][] encode(List<int[]> texts, Runnable beforeStep) {
        List<Integer> order = IntStream.range(0, texts.size())
                .filter(i -> texts.get(i).length > 0)
                .boxed()
                .sorted(Comparator.comparingInt(i -> -texts.get(i).length))
                .toList();
        List<int[]> sorted = order.stream().map(texts::get).toList();
        int workers = context.schedule().parallelism();
        List<Step> small = steps(sorted, Step.mostTokens(1));
        // Under a cap, further workspaces could refuse a call that one workspace serves.
        boolean apart =
                workers > 1 && small.size() >= STEPS_A_WORKER * workers && context.memoryLimit() == Long.MAX_VALUE;
        List<Step> steps = apart ? small : steps(sorted, Step.mostTokens(workers));
        float[][] rows = run(steps, apart, beforeStep);

        int width = head.width();
        float[][] vectors = new float[texts.size()][width];
        for (int s = 0, done = 0; s < rows.length; s++) {
            for (int i = 0; i < steps.get(s).size(); i++, done++) {
                System.arraycopy(rows[s], i * width, vectors[order.get(done)], 0, width);
            }
        }
        return vectors;
    }

    /** Workers that take whole steps {@code apart} do not wait for one another's kernels, nor while one of them plans. */
    private float[][] run(List<Step> steps, boolean apart, Runnable beforeStep) {
        float[][] rows = new float[steps.size()][];
        AtomicInteger next = new AtomicInteger();
        Consumer<Lane> work = lane -> {
            try {
                for (int s = next.getAndIncrement(); s < rows.length; s = next.getAndIncrement()) {
                    beforeStep.run();
                    rows[s] = lane.run(steps.get(s));
                }
            } finally {
                // After a failure, the other workers stop too.
                next.set(rows.length);
            }
        };
        if (apart) {
            context.schedule()
                    .forRange(
                            "embed",
                            context.schedule().parallelism(),
                            1,
                            (from, _) -> work.accept(ownLane((int) from)));
        } else {
            work.accept(shared);
        }
        return rows;
    }

    private List<Step> steps(List<int[]> sorted, int stepTokens) {
        List<Step> steps = new ArrayList<>();
        long left = sorted.stream().mapToLong(text -> text.length).sum();
        for (int done = 0; done < sorted.size(); done += steps.getLast().size()) {
            // Even shares leave no small last step, which would need kernels of its own.
            long share = Math.ceilDiv(left, Math.ceilDiv(left, stepTokens));
            List<int[]> rest = sorted.subList(done, sorted.size());
            Step step = firstStep(rest, share, stepTokens);
            // Texts of unlike lengths can end a step just short of the last of them.
            boolean leavesFew = step.size() < rest.size() && left - step.tokens() < step.tokens() / 2;
            steps.add(leavesFew ? firstStep(rest, Math.ceilDiv(left, 2), stepTokens) : step);
            left -= steps.getLast().tokens();
        }
        return steps;
    }

    private Step firstStep(List<int[]> sorted, long share, int stepTokens) {
        int mostTexts = Math.min(batch, stepTokens);
        int longest = sorted.getFirst().length;
        int tokens = longest;
        int count = 1;
        int texts = Math.ceilDiv(sorted.size(), Math.ceilDiv(sorted.size(), mostTexts));
        while (count < texts && tokens < share) {
            tokens += sorted.get(count).length;
            if (tokens > stepTokens || !encoder.takes(count + 1, tokens, longest)) {
                break;
            }
            count++;
        }
        return new Step(sorted.subList(0, count));
    }

    /** Frees the model's memory. No call may be running. Idempotent. */
    @Override
    public void close() {
        while (!releases.isEmpty()) {
            releases.pop().run();
        }
    }
}
