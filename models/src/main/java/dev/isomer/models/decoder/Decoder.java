package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.models.weights.Parameters;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Program;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A loaded language model: token ids in, logits out. One thread at a time may run its steps. */
public final class Decoder implements AutoCloseable {
    /** The most tokens in a step that computes the logits of each, which bounds their memory. */
    private static final int MOST_SHARED = 32;

    /** The most logits in a step of a known text: 64 MiB. */
    private static final int MOST_KNOWN_LOGITS = 1 << 24;

    /** The row that a step starts from, the one that it is left in, and the last checkpoint. */
    public static final int ROWS_A_SEQUENCE = 3;

    /**
     * How a model is run.
     *
     * @param batch the most tokens in one step
     * @param prefixTokens how many tokens of finished sequences the cache may grow to keep; 0 shares nothing
     */
    public record Options(ElementType cacheType, int batch, int prefixTokens) {}

    /**
     * One sequence's share of a step.
     *
     * @param ids those to append
     * @param logits where the logits that follow each of the last so many ids are written. The sequence can then
     *     {@linkplain Sequence#rollBack roll back} to any of those
     * @param reader if there is one, it sees the logits that follow every id before the step ends. Such a part shares no step
     */
    @SuppressWarnings("ArrayRecordComponent") // It carries buffers, and is never compared.
    public record Part(
            Sequence sequence,
            int[] ids,
            List<float[]> logits,
            @Nullable Consumer<StepLogits> reader) {
        /** Asks for no more logits than it can roll back to. */
        public Part(Sequence sequence, int[] ids, List<float[]> logits) {
            this(sequence, ids, logits, null);
        }

        /** Asks for the logits of the last id alone. */
        public Part(Sequence sequence, int[] ids, float[] logits) {
            this(sequence, ids, List.of(logits));
        }

        /** Returns whether some of its ids may be taken back. */
        public boolean hasDraft() {
            return logits.size() > 1;
        }
    }

    private final Context context;
    private final Config config;
    private final int batch;
    private final Parameters weights;
    private final Architecture architecture;
    private final PrefixCache prefixes;
    private final Map<Steps.Kind, Steps> steps = new EnumMap<>(Steps.Kind.class);

    /** Packs a model's weights into the context's memory. The checkpoint can be closed afterwards. */
    public Decoder(Context context, Checkpoint checkpoint, Options options) {
        this.context = context;
        this.config = checkpoint.config;
        this.batch = Math.min(options.batch(), config.positions());
        checkpoint.requireMemory();
        this.weights = checkpoint.parameters(context);
        this.prefixes = new PrefixCache(context, new StateLayout(config), options.cacheType(), options.prefixTokens());
        try {
            this.architecture =
                    weights.load(taken -> checkpoint.config.architecture().apply(checkpoint.config, taken));
            var _ = steps(Steps.Kind.PROMPT);
        } catch (RuntimeException | Error failure) {
            prefixes.close();
            weights.close();
            throw failure;
        }
    }

    private Steps steps(Steps.Kind kind) {
        int tokens = switch (kind) {
            case PROMPT -> batch;
            case DRAFT, SHARED -> mostShared();
            case KNOWN -> mostKnown();
        };
        return steps.computeIfAbsent(kind, _ -> new Steps(context, config, prefixes, architecture, kind, tokens));
    }

    /** Returns the graph, with no cache, from {@code ids} and their rotary {@code cos} and {@code sin} to the next token's {@code logits}. */
    Graph wholeText(int tokens) {
        return Pass.inputs("model", config, Dim.of(tokens))
                .define(g -> g.output("logits", architecture.logits(g, Pass.whole(g, config, tokens))));
    }

    /** Returns the number of logits for a token. */
    public int vocabulary() {
        return config.vocabulary();
    }

    /** Returns the most tokens in a step. */
    public int batch() {
        return batch;
    }

    /** Returns the most tokens in a step of several sequences, or in one that gives the logits of several tokens. */
    public int mostShared() {
        return Math.min(batch, MOST_SHARED);
    }

    /** Returns the most tokens in a step whose part has a reader. */
    public int mostKnown() {
        return Math.min(batch, Math.max(1, MOST_KNOWN_LOGITS / vocabulary() / MOST_SHARED) * MOST_SHARED);
    }

    /** Keeps the cache within so many pages. The caller must see to it that its open sequences need no more. */
    public void limitCache(int pages) {
        synchronized (prefixes) {
            prefixes.pool(Pool.PAGES).limit(pages);
            prefixes.pool(Pool.WINDOWS).limit(pages);
        }
    }

    /** Returns the memory of a running sequence's recurrent states, in pages of the KV cache. */
    public int recurrentPages() {
        long page = prefixes.pool(Pool.PAGES).memory.blockBytes()
                + prefixes.pool(Pool.WINDOWS).memory.blockBytes();
        long rows = ROWS_A_SEQUENCE * prefixes.pool(Pool.ROWS).memory.blockBytes();
        return page == 0 ? 1 : (int) Math.min(Math.ceilDiv(rows, page), Integer.MAX_VALUE / KvCache.PAGE);
    }

    /**
     * Returns the most tokens, a draft's included, that a step may add to so many. A draft may come to nothing, so it takes a page only
     * if one is free, and never pushes out a kept prompt. Pools never shrink, so under a cap that of recurrent states does not grow for
     * it either. Any thread may call this.
     */
    public int roomForDraft(int length) {
        synchronized (prefixes) {
            boolean pageFree = free(Pool.PAGES) > 0 && (!prefixes.layout.has(Pool.WINDOWS) || free(Pool.WINDOWS) > 0);
            int room = pageFree ? Integer.MAX_VALUE : KvCache.PAGE - length % KvCache.PAGE;
            boolean capped = prefixes.layout.has(Pool.ROWS) && context.memoryLimit() != Long.MAX_VALUE;
            return capped ? Math.clamp(free(Pool.ROWS), 1, room) : room;
        }
    }

    private int free(Pool pool) {
        return prefixes.pool(pool).memory.free();
    }

    /** Frees the workspaces that neither a step of these parts nor a prompt uses, and returns whether there was one. */
    public boolean freeOtherWorkspaces(List<Part> parts) {
        Map<Steps.Kind, Steps> others = new EnumMap<>(steps);
        others.remove(Steps.Kind.PROMPT);
        others.remove(Steps.Kind.of(parts));
        others.values().forEach(Steps::close);
        return steps.keySet().removeAll(others.keySet());
    }

    /** Returns the tokens that the pages of open sequences and of kept prompts can hold. Any thread may call this. */
    public int cacheTokens() {
        synchronized (prefixes) {
            return prefixes.pool(Pool.PAGES).memory.inUse() * KvCache.PAGE;
        }
    }

    /**
     * Returns a sequence that holds what its scope has cached of the prompt's beginning. Any thread may call this at any time.
     *
     * @param scope null for a sequence that neither takes pages from others nor leaves any
     */
    public Sequence newSequence(int[] prompt, @Nullable String scope) {
        return new Sequence(prefixes, prompt, scope, shortText());
    }

    /** Returns the most tokens in a text that has the rotary angles of a short one. Only LongRoPE has others. */
    public int shortText() {
        return config.rotaries().stream().mapToInt(Rotary::shortText).min().orElse(Integer.MAX_VALUE);
    }

    /** Runs a step of one sequence or of several. If it fails, no sequence has advanced. */
    public void step(List<Part> parts) {
        steps(Steps.Kind.of(parts)).run(parts);
    }

    /** Returns one sequence's step with its inputs filled, but not run. */
    Program.Invocation prepare(Part part) {
        return steps(Steps.Kind.PROMPT).prepare(List.of(part));
    }

    /** Plans the kernels of a first prompt of any length and of the steps that follow it, and runs none. */
    public void planFirstSteps() {
        float[] logits = new float[vocabulary()];
        // Kernels differ for each of the fewest rows, and then by classes that span a factor of two or more.
        for (int tokens = 1; tokens < 2L * batch; tokens += tokens < 8 ? 1 : tokens) {
            try (Sequence sequence = newSequence(new int[0], null)) {
                var _ = prepare(new Part(sequence, new int[Math.min(tokens, batch)], logits));
            }
        }
    }

    /** Frees the weights, the cache and the workspaces. */
    @Override
    public void close() {
        steps.values().forEach(Steps::close);
        prefixes.close();
        weights.close();
    }
}
