package dev.isomer.models.decoder;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.Program;
import dev.isomer.tensor.engine.Recording;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.PagedCache;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** A loaded language model: token ids in, logits out. One thread at a time may use it and its sequences. */
public final class Decoder implements AutoCloseable {
    private static final int KEPT_PROGRAMS = 4;
    private static final int PAGE = PagedCache.PAGE;

    /** A program for one number of tokens and of pages, with the tensors that it reads and the logits that it writes. */
    private record Step(Program program, Pass pass, MemorySegment pool, Tensor logits) {}

    private final Session session;
    private final Config config;
    private final int batch;
    private final Holdings.Slab weights;
    private final Llama architecture;
    private final Rotary rotary;
    private final PagePool pool;
    private final LinkedHashMap<Long, Step> steps = new LinkedHashMap<>();

    /**
     * Packs a model's weights into the context's memory. The file can be closed afterwards.
     *
     * @param batch the most tokens in one step
     */
    public Decoder(Session session, Config config, Safetensors file, ElementType cacheType, int batch) {
        this.session = session;
        this.config = config;
        this.batch = batch;
        Parameters parameters = new Parameters(session, file, config);
        this.weights = parameters.slab();
        try {
            this.architecture = new Llama(config, parameters);
        } catch (RuntimeException failure) {
            weights.close();
            throw failure;
        }
        this.rotary = new Rotary(config);
        this.pool =
                new PagePool(session, new PagedCache(cacheType, config.layers(), config.kvHeads(), config.headDim()));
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

        /** Returns the number of tokens so far. */
        public int length() {
            return length;
        }

        /** Appends at least one token, and writes the logits that follow the last into {@code logits}. */
        public void append(int[] ids, float[] logits) {
            for (int from = 0; from < ids.length; from += batch) {
                int count = Math.min(batch, ids.length - from);
                while ((long) pages.size() * PAGE < length + count) {
                    pages.add(pool.take());
                }
                Step step = step(count, pages.size());
                fill(step.pass(), ids, from, count);
                step.program().run();
                length += count;
                MemorySegment.copy(step.logits().segment(), JAVA_FLOAT, 0, logits, 0, config.vocabulary());
            }
        }

        private void fill(Pass pass, int[] ids, int from, int count) {
            MemorySegment.copy(ids, from, pass.ids().segment(), JAVA_INT, 0, count);
            MemorySegment table = pass.step().table().segment();
            for (int i = 0; i < pages.size(); i++) {
                table.setAtIndex(JAVA_INT, i, pages.get(i));
            }
            for (int i = 0; i < count; i++) {
                int position = length + i;
                pass.step().positions().segment().setAtIndex(JAVA_INT, i, position);
                pass.step()
                        .slots()
                        .segment()
                        .setAtIndex(JAVA_INT, i, pages.get(position / PAGE) * PAGE + position % PAGE);
                rotary.write(position, i, pass.cos().segment(), pass.sin().segment());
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
        long key = (long) tokens << Integer.SIZE | pages;
        Step step = steps.remove(key);
        if (step == null
                || !step.pool().equals(pool.memory())
                || !step.pool().scope().isAlive()) {
            if (step != null) {
                step.program().close();
            } else if (steps.size() == KEPT_PROGRAMS) {
                steps.pollFirstEntry().getValue().program().close();
            }
            step = record(tokens, pages);
        }
        steps.put(key, step);
        return step;
    }

    private Step record(int tokens, int pages) {
        Recording ops = new Recording(session);
        PagedCache.Step places = new PagedCache.Step(integers(pages), integers(tokens), integers(tokens));
        Pass pass = new Pass(ops, pool, places, integers(tokens), angles(tokens), angles(tokens));
        View logits = (View) architecture.logits(ops, pass);
        return new Step(ops.finish(logits), pass, pool.memory(), logits);
    }

    private static Tensor integers(int count) {
        return Tensor.zeros(ElementType.I32, count);
    }

    private Tensor angles(int tokens) {
        return Tensor.zeros(ElementType.F32, tokens, 1, config.headDim() / 2);
    }

    /** Frees the weights, the cache and the workspaces. */
    @Override
    public void close() {
        while (!steps.isEmpty()) {
            steps.pollFirstEntry().getValue().program().close();
        }
        pool.close();
        weights.close();
    }
}
