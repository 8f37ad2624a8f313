package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The program of a model's step, and what moves sequences' tokens into it and their logits out. For one thread at a time. */
final class Steps implements AutoCloseable {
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

    private final Config config;
    private final PrefixCache cache;
    private final boolean alone;
    private final List<Pool> pools;
    private final List<Pool> paged;
    private final Program program;
    private @Nullable Bound last;

    /** Plans steps of up to so many tokens in all. Unless a sequence is {@code alone}, each brings one token. */
    Steps(Context context, Config config, PrefixCache cache, Architecture architecture, boolean alone, int tokens) {
        this.config = config;
        this.cache = cache;
        this.alone = alone;
        this.pools = Stream.of(Pool.values()).filter(cache.layout::has).toList();
        this.paged = pools.stream().filter(pool -> pool != Pool.ROWS).toList();
        this.program = context.compile(declare(Dim.upTo("tokens", tokens))
                .define(g -> g.output("logits", architecture.logits(g, Pass.cached(g, config, !alone)))));
    }

    private Graph.Builder declare(Dim tokens) {
        Graph.Builder graph = Pass.inputs("step", config, tokens);
        pools.forEach(pool -> cache.pool(pool).memory.declare(graph));
        Dim sequences = alone ? Dim.of(1) : tokens;
        Dim pages = Dim.upTo("pages", Math.ceilDiv(config.positions(), PAGE));
        graph.input("positions", ElementType.I32, tokens);
        for (Pool pool : paged) {
            graph.input(pool.input("table"), ElementType.I32, sequences, pages)
                    .input(pool.input("slots"), ElementType.I32, tokens);
        }
        if (pools.contains(Pool.ROWS)) {
            graph.input(Pool.ROWS.input("from"), ElementType.I32, sequences)
                    .input(Pool.ROWS.input("to"), ElementType.I32, sequences)
                    .input(Pool.ROWS.input("offsets"), ElementType.I32, sequences.plus(1));
        }
        return graph;
    }

    /** Runs one step. If it fails, no sequence has advanced. */
    void run(List<Decoder.Part> parts) {
        Bound step = fill(parts);
        step.invocation().run();
        for (int i = 0; i < parts.size(); i++) {
            Decoder.Part part = parts.get(i);
            long offset = (long) i * config.vocabulary() * Float.BYTES;
            MemorySegment.copy(step.logits(), JAVA_FLOAT, offset, part.logits(), 0, config.vocabulary());
            part.sequence().advance(part.ids());
        }
    }

    /** Returns a step with its inputs filled, but not run. */
    Program.Invocation prepare(List<Decoder.Part> parts) {
        return fill(parts).invocation();
    }

    private Bound fill(List<Decoder.Part> parts) {
        int tokens = 0;
        int pages = 0;
        for (Decoder.Part part : parts) {
            part.sequence().reserve(part.ids().length);
            tokens += part.ids().length;
            pages = Math.max(pages, Math.ceilDiv(part.sequence().length() + part.ids().length, PAGE));
        }
        Bound step = bound(paged.isEmpty() ? Map.of("tokens", tokens) : Map.of("tokens", tokens, "pages", pages));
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
                                    row,
                                    step.input(Rotary.input("cos", r)),
                                    step.input(Rotary.input("sin", r)));
                }
            }
        }
    }

    private static void fillPages(Bound step, List<Decoder.Part> parts, Pool pool, int pages) {
        MemorySegment table = step.input(pool.input("table"));
        MemorySegment slots = step.input(pool.input("slots"));
        long row = 0;
        long entry = 0;
        for (Decoder.Part part : parts) {
            Sequence sequence = part.sequence();
            for (int i = 0; i < pages; i++) {
                table.setAtIndex(JAVA_INT, entry++, sequence.page(pool, i));
            }
            for (int i = 0; i < part.ids().length; i++) {
                int position = sequence.length() + i;
                slots.setAtIndex(JAVA_INT, row++, sequence.page(pool, position / PAGE) * PAGE + position % PAGE);
            }
        }
    }

    private static void fillRows(Bound step, List<Decoder.Part> parts) {
        MemorySegment offsets = step.input(Pool.ROWS.input("offsets"));
        int tokens = 0;
        offsets.setAtIndex(JAVA_INT, 0, 0);
        for (int i = 0; i < parts.size(); i++) {
            Decoder.Part part = parts.get(i);
            tokens += part.ids().length;
            step.input(Pool.ROWS.input("from"))
                    .setAtIndex(JAVA_INT, i, part.sequence().row());
            step.input(Pool.ROWS.input("to"))
                    .setAtIndex(JAVA_INT, i, part.sequence().nextRow());
            offsets.setAtIndex(JAVA_INT, i + 1, tokens);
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
