package dev.isomer.models.decoder;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.graph.GraphProgram;
import dev.isomer.tensor.graph.Instance;
import dev.isomer.tensor.ops.PagedCache;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A loaded language model: token ids in, logits out. One thread at a time may use it and its sequences. */
public final class Decoder implements AutoCloseable {
    private static final int PAGE = PagedCache.PAGE;

    /** The program at one number of tokens and of pages, with the memory of its inputs and of its logits. */
    private record Step(
            int tokens,
            int pages,
            Instance instance,
            MemorySegment ids,
            MemorySegment table,
            MemorySegment positions,
            MemorySegment slots,
            MemorySegment cos,
            MemorySegment sin,
            MemorySegment logits) {}

    private final Config config;
    private final int batch;
    private final Holdings.Slab weights;
    private final Llama architecture;
    private final Rotary rotary;
    private final PagePool pool;
    private final GraphProgram program;
    private @Nullable Step last;

    /**
     * Packs a model's weights into the context's memory. The file can be closed afterwards.
     *
     * @param batch the most tokens in one step
     */
    public Decoder(Session session, Config config, Safetensors file, ElementType cacheType, int batch) {
        this.config = config;
        this.batch = Math.min(batch, config.positions());
        this.rotary = new Rotary(config);
        Parameters parameters = new Parameters(session, file, config);
        this.weights = parameters.slab();
        this.pool =
                new PagePool(session, new PagedCache(cacheType, config.layers(), config.kvHeads(), config.headDim()));
        try {
            this.architecture = new Llama(config, parameters);
            parameters.requireAllRead();
            parameters.load();
            this.program = (GraphProgram) session.compile(cached());
        } catch (RuntimeException failure) {
            pool.close();
            weights.close();
            throw failure;
        }
    }

    private Graph.Builder inputs(String name, Dim tokens) {
        Dim[] angles = {tokens, Dim.of(1), Dim.of(config.headDim() / 2)};
        return Graph.builder(name)
                .input("ids", I32, tokens)
                .input("cos", F32, angles)
                .input("sin", F32, angles);
    }

    private Graph cached() {
        Dim tokens = Dim.upTo("tokens", batch);
        return inputs("step", tokens)
                .input("table", I32, Dim.upTo("pages", Math.ceilDiv(config.positions(), PAGE)))
                .input("positions", I32, tokens)
                .input("slots", I32, tokens)
                .define(g -> {
                    PagedCache.Step step =
                            new PagedCache.Step(g.input("table"), g.input("positions"), g.input("slots"));
                    g.output(
                            "logits",
                            architecture.logits(
                                    g, new Pass.Cached(g.input("ids"), g.input("cos"), g.input("sin"), pool, step)));
                });
    }

    /** Returns the graph, with no cache, from {@code ids} and their rotary {@code cos} and {@code sin} to the next token's {@code logits}. */
    public Graph wholeText(int tokens) {
        return inputs("model", Dim.of(tokens))
                .define(g -> g.output(
                        "logits",
                        architecture.logits(g, new Pass.Whole(g.input("ids"), g.input("cos"), g.input("sin")))));
    }

    /** Returns an empty sequence. */
    public Sequence newSequence() {
        return new Sequence();
    }

    /** The tokens so far of one text. Closing it returns its pages. */
    public final class Sequence implements AutoCloseable {
        private final List<Integer> pages = new ArrayList<>();
        private int length;

        private Sequence() {}

        /** Appends at least one token, and writes the logits that follow the last into {@code logits}. */
        public void append(int[] ids, float[] logits) {
            for (int from = 0; from < ids.length; from += batch) {
                int count = Math.min(batch, ids.length - from);
                Step step = prepare(ids, from, count);
                step.instance().run();
                length += count;
                MemorySegment.copy(step.logits(), JAVA_FLOAT, 0, logits, 0, config.vocabulary());
            }
        }

        /** Returns the step that would append these ids, no more than a batch, with its inputs filled but not run. */
        Instance next(int[] ids) {
            return prepare(ids, 0, ids.length).instance();
        }

        private Step prepare(int[] ids, int from, int count) {
            while ((long) pages.size() * PAGE < length + count) {
                if (pool.growIfEmpty()) {
                    program.forget();
                    last = null;
                }
                pages.add(pool.take());
            }
            Step step = step(count, pages.size());
            fill(step, ids, from);
            return step;
        }

        private void fill(Step step, int[] ids, int from) {
            MemorySegment.copy(ids, from, step.ids(), JAVA_INT, 0, step.tokens());
            for (int i = 0; i < pages.size(); i++) {
                step.table().setAtIndex(JAVA_INT, i, pages.get(i));
            }
            for (int i = 0; i < step.tokens(); i++) {
                int position = length + i;
                step.positions().setAtIndex(JAVA_INT, i, position);
                step.slots().setAtIndex(JAVA_INT, i, pages.get(position / PAGE) * PAGE + position % PAGE);
                rotary.write(position, i, step.cos(), step.sin());
            }
        }

        @Override
        public void close() {
            while (!pages.isEmpty()) {
                pool.give(pages.removeLast());
            }
            length = 0;
        }
    }

    private Step step(int tokens, int pages) {
        Step step = last;
        if (step == null || step.tokens() != tokens || step.pages() != pages) {
            last = null;
            Instance instance = program.instance(Map.of("tokens", (long) tokens, "pages", (long) pages));
            Map<String, View> inputs = instance.trace().inputs();
            step = new Step(
                    tokens,
                    pages,
                    instance,
                    memory(inputs, "ids"),
                    memory(inputs, "table"),
                    memory(inputs, "positions"),
                    memory(inputs, "slots"),
                    memory(inputs, "cos"),
                    memory(inputs, "sin"),
                    memory(instance.trace().outputs(), "logits"));
            last = step;
        }
        return step;
    }

    private static MemorySegment memory(Map<String, View> tensors, String name) {
        return Objects.requireNonNull(tensors.get(name)).segment();
    }

    /** Frees the weights, the cache and the workspace. */
    @Override
    public void close() {
        program.close();
        pool.close();
        weights.close();
    }
}
