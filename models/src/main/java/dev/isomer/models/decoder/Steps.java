package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The program of a model's step, and what moves sequences' tokens into it and their logits out. For one thread at a time. */
final class Steps implements AutoCloseable {
    /** The pool moves when it grows, and only then. */
    private record Sizes(int tokens, int pages, int pool) {}

    private record Angles(Rotary rotary, MemorySegment cos, MemorySegment sin) {}

    /** The program at one set of sizes, with the memory of its inputs and of its logits. */
    private record Bound(
            Sizes sizes,
            Program.Invocation invocation,
            MemorySegment ids,
            MemorySegment table,
            MemorySegment positions,
            MemorySegment slots,
            List<Angles> angles,
            MemorySegment logits) {}

    private final Config config;
    private final PagePool pool;
    private final Program program;
    private @Nullable Bound last;

    /** Plans steps of up to so many tokens in all. Unless a sequence is {@code alone}, each brings one token. */
    Steps(Context context, Config config, PagePool pool, boolean alone, int tokens, Consumer<Graph.Scope> definition) {
        this.config = config;
        this.pool = pool;
        Dim rows = Dim.upTo("tokens", tokens);
        Graph graph = pool.declare(Pass.inputs("step", config, rows))
                .input(
                        "table",
                        ElementType.I32,
                        alone ? Dim.of(1) : rows,
                        Dim.upTo("pages", Math.ceilDiv(config.positions(), PAGE)))
                .input("positions", ElementType.I32, rows)
                .input("slots", ElementType.I32, rows)
                .define(definition);
        this.program = context.compile(graph);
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
        Bound step = bound(new Sizes(tokens, pages, pool.pages()));
        long row = 0;
        long entry = 0;
        for (Decoder.Part part : parts) {
            Sequence sequence = part.sequence();
            for (int i = 0; i < pages; i++) {
                step.table().setAtIndex(JAVA_INT, entry++, sequence.page(i));
            }
            for (int i = 0; i < part.ids().length; i++, row++) {
                int position = sequence.length() + i;
                step.ids().setAtIndex(JAVA_INT, row, part.ids()[i]);
                step.positions().setAtIndex(JAVA_INT, row, position);
                step.slots().setAtIndex(JAVA_INT, row, sequence.page(position / PAGE) * PAGE + position % PAGE);
                for (Angles angles : step.angles()) {
                    angles.rotary().write(position, row, angles.cos(), angles.sin());
                }
            }
        }
        return step;
    }

    private Bound bound(Sizes sizes) {
        if (last == null || !last.sizes().equals(sizes)) {
            last = null;
            last = bind(sizes);
        }
        return last;
    }

    private Bound bind(Sizes sizes) {
        Program.Invocation step = program.prepare(
                Map.of("tokens", sizes.tokens(), "pages", sizes.pages()), Map.of("cache", pool.tensor()));
        List<Angles> angles = new ArrayList<>();
        for (int i = 0; i < config.rotaries().size(); i++) {
            angles.add(new Angles(
                    config.rotaries().get(i),
                    step.input(Rotary.input("cos", i)).segment(),
                    step.input(Rotary.input("sin", i)).segment()));
        }
        return new Bound(
                sizes,
                step,
                step.input("ids").segment(),
                step.input("table").segment(),
                step.input("positions").segment(),
                step.input("slots").segment(),
                angles,
                step.output("logits").segment());
    }

    @Override
    public void close() {
        program.close();
    }
}
