package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The program of a model's step, and what moves sequences' tokens into it and their logits out. For one thread at a time. */
final class Steps implements AutoCloseable {
    /** The shapes of a step. Each has a program of its own. */
    enum Kind {
        /** Tokens of one sequence, and the logits of the last. */
        PROMPT,
        /** Tokens of one sequence, and the logits of each. */
        DRAFT,
        /** The same for the many tokens of a known text, whose logits are read where they lie. */
        KNOWN,
        /** Tokens of several sequences, and the logits of each. Attention takes each token as a sequence of its own. */
        SHARED;

        static Kind of(List<Decoder.Part> parts) {
            if (parts.getFirst().reader() != null) {
                return KNOWN;
            }
            return parts.size() > 1 ? SHARED : parts.getFirst().hasDraft() ? DRAFT : PROMPT;
        }
    }

    /** The program at one set of sizes. A pool moves when it grows, and only then. */
    private record Bound(
            Map<String, Integer> sizes,
            List<Integer> blocks,
            Program.Invocation invocation,
            Map<String, MemorySegment> inputs,
            MemorySegment logits) {
        MemorySegment input(String name) {
            return inputs.computeIfAbsent(name, _ -> invocation.input(name).segment());
        }
    }

    private final Schedule schedule;
    private final Config config;
    private final PrefixCache cache;
    private final Kind kind;
    private final List<Pool> pools;
    private final List<Pool> paged;

    /** The names of the symbolic dimensions that its inputs have. */
    private final Set<String> dimensions = new HashSet<>();

    private final Program program;
    private @Nullable Bound last;

    /** Plans steps of up to so many tokens in all. */
    Steps(Context context, Config config, PrefixCache cache, Architecture architecture, Kind kind, int tokens) {
        this.schedule = context.schedule();
        this.config = config;
        this.cache = cache;
        this.kind = kind;
        this.pools = Stream.of(Pool.values()).filter(cache.layout::has).toList();
        this.paged = pools.stream().filter(pool -> pool != Pool.ROWS).toList();
        this.program = context.compile(declare(dimension("tokens", tokens))
                .define(g -> g.output("logits", architecture.logits(g, Pass.cached(g, config, kind != Kind.PROMPT)))));
    }

    private Dim dimension(String name, long bound) {
        dimensions.add(name);
        return Dim.upTo(name, bound);
    }

    private Graph.Builder declare(Dim tokens) {
        Graph.Builder graph = Pass.inputs("step", config, tokens);
        pools.forEach(pool -> cache.pool(pool).memory.declare(graph));
        graph.input("positions", ElementType.I32, tokens);
        for (Pool pool : paged) {
            Dim pages = dimension("pages", Math.ceilDiv(config.positions(), PAGE));
            graph.input(pool.input("table"), ElementType.I32, kind == Kind.SHARED ? tokens : Dim.of(1), pages)
                    .input(pool.input("slots"), ElementType.I32, tokens);
        }
        if (pools.contains(Pool.ROWS)) {
            Dim sequences = kind == Kind.SHARED ? dimension("sequences", tokens.bound()) : Dim.of(1);
            Dim offsets = kind == Kind.SHARED ? dimension("offsets", tokens.bound() + 1) : Dim.of(2);
            Dim saves = kind == Kind.PROMPT ? sequences : dimension("saves", tokens.bound());
            graph.input(Pool.ROWS.input("from"), ElementType.I32, sequences)
                    .input(Pool.ROWS.input("to"), ElementType.I32, saves)
                    .input(Pool.ROWS.input("offsets"), ElementType.I32, offsets);
            if (kind != Kind.PROMPT) {
                graph.input(Pool.ROWS.input("saves"), ElementType.I32, saves);
            }
        }
        return graph;
    }

    /** Runs one step. If it fails, no sequence has advanced. */
    void run(List<Decoder.Part> parts) {
        Bound step = fill(parts);
        step.invocation().run();
        long end = 0;
        for (Decoder.Part part : parts) {
            end += kind == Kind.PROMPT ? 1 : part.ids().length;
            long row = end - part.logits().size();
            for (float[] logits : part.logits()) {
                long offset = row++ * config.vocabulary() * Float.BYTES;
                MemorySegment.copy(step.logits(), JAVA_FLOAT, offset, logits, 0, config.vocabulary());
            }
            if (part.reader() != null) {
                part.reader().accept(new StepLogits(step.logits(), part.ids().length, config.vocabulary(), schedule));
            }
            part.sequence().advance(part.ids(), part.logits().size());
        }
    }

    /** Returns a step with its inputs filled, but not run. */
    Program.Invocation prepare(List<Decoder.Part> parts) {
        return fill(parts).invocation();
    }

    private Bound fill(List<Decoder.Part> parts) {
        int tokens = 0;
        int pages = 0;
        int saves = 0;
        for (Decoder.Part part : parts) {
            part.sequence().reserve(part.ids().length, part.logits().size());
            saves += part.logits().size();
            tokens += part.ids().length;
            pages = Math.max(pages, Math.ceilDiv(part.sequence().length() + part.ids().length, PAGE));
        }
        Map<String, Integer> sizes = new HashMap<>(Map.of(
                "tokens",
                tokens,
                "pages",
                pages,
                "sequences",
                parts.size(),
                "offsets",
                parts.size() + 1,
                "saves",
                saves));
        sizes.keySet().retainAll(dimensions);
        Bound step = bound(sizes);
        fillTokens(step, parts);
        for (Pool pool : paged) {
            fillPages(step, parts, pool, pages);
        }
        if (pools.contains(Pool.ROWS)) {
            fillRows(step, parts);
        }
        return step;
    }

    private void fillTokens(Bound step, List<Decoder.Part> parts) {
        long row = 0;
        for (Decoder.Part part : parts) {
            for (int i = 0; i < part.ids().length; i++, row++) {
                int position = part.sequence().length() + i;
                step.input("ids").setAtIndex(JAVA_INT, row, part.ids()[i]);
                step.input("positions").setAtIndex(JAVA_INT, row, position);
                for (int r = 0; r < config.rotaries().size(); r++) {
                    config.rotaries()
                            .get(r)
                            .write(
                                    position,
                                    part.sequence().isLong(),
                                    row,
                                    step.input(Rotary.input("cos", r)),
                                    step.input(Rotary.input("sin", r)));
                }
            }
        }
    }

    private void fillPages(Bound step, List<Decoder.Part> parts, Pool pool, int pages) {
        MemorySegment table = step.input(pool.input("table"));
        MemorySegment slots = step.input(pool.input("slots"));
        long row = 0;
        long entry = 0;
        for (Decoder.Part part : parts) {
            Sequence sequence = part.sequence();
            for (int i = 0; i < pages * (kind == Kind.SHARED ? part.ids().length : 1); i++) {
                table.setAtIndex(JAVA_INT, entry++, sequence.page(pool, i % pages));
            }
            for (int i = 0; i < part.ids().length; i++) {
                int position = sequence.length() + i;
                slots.setAtIndex(JAVA_INT, row++, sequence.page(pool, position / PAGE) * PAGE + position % PAGE);
            }
        }
    }

    private void fillRows(Bound step, List<Decoder.Part> parts) {
        MemorySegment from = step.input(Pool.ROWS.input("from"));
        MemorySegment to = step.input(Pool.ROWS.input("to"));
        MemorySegment offsets = step.input(Pool.ROWS.input("offsets"));
        int tokens = 0;
        long save = 0;
        offsets.setAtIndex(JAVA_INT, 0, 0);
        for (int i = 0; i < parts.size(); i++) {
            Decoder.Part part = parts.get(i);
            tokens += part.ids().length;
            from.setAtIndex(JAVA_INT, i, part.sequence().row());
            offsets.setAtIndex(JAVA_INT, i + 1, tokens);
            int revocable = part.logits().size();
            for (int n = 0; n < revocable; n++, save++) {
                to.setAtIndex(JAVA_INT, save, part.sequence().nextRow(n));
                if (kind != Kind.PROMPT) {
                    step.input(Pool.ROWS.input("saves")).setAtIndex(JAVA_INT, save, tokens - revocable + n);
                }
            }
        }
    }

    private Bound bound(Map<String, Integer> sizes) {
        List<Integer> blocks =
                pools.stream().map(pool -> cache.pool(pool).memory.blocks()).toList();
        if (last == null || !last.sizes().equals(sizes) || !last.blocks().equals(blocks)) {
            last = null;
            Map<String, Tensor> states = new HashMap<>();
            pools.forEach(pool ->
                    states.put(pool.input("cache"), cache.pool(pool).memory.tensor()));
            Program.Invocation step = program.prepare(sizes, states);
            last = new Bound(
                    sizes, blocks, step, new HashMap<>(), step.output("logits").segment());
        }
        return last;
    }

    @Override
    public void close() {
        program.close();
    }
}
