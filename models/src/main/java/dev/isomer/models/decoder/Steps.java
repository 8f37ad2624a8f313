package dev.isomer.models.decoder;

import static dev.isomer.tensor.ops.CachedAttention.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.BoundProgram;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The program of a model's step, and what moves sequences' tokens into it and their logits out. For one thread at a time. */
final class Steps implements AutoCloseable {
    private record Sizes(int sequences, int tokens, int pages) {}

    private record Angles(Rotary rotary, MemorySegment cos, MemorySegment sin) {}

    /** The program at one set of sizes, with the memory of its inputs and of its logits. */
    private record Bound(
            Sizes sizes,
            BoundProgram instance,
            MemorySegment ids,
            MemorySegment table,
            MemorySegment positions,
            MemorySegment slots,
            List<Angles> angles,
            MemorySegment logits) {}

    private final Config config;
    private final PagePool pool;
    private final GraphProgram program;
    private long poolBytes;
    private @Nullable Bound last;

    /** Plans steps of up to so many tokens in all. If there may be several sequences, each brings one token. */
    Steps(Session session, Config config, PagePool pool, int sequences, int tokens, Consumer<Graph.Scope> definition) {
        this.config = config;
        this.pool = pool;
        Dim rows = Dim.upTo("tokens", tokens);
        Graph graph = Pass.inputs("step", config, rows)
                .input(
                        "table",
                        ElementType.I32,
                        Dim.upTo("sequences", sequences),
                        Dim.upTo("pages", Math.ceilDiv(config.positions(), PAGE)))
                .input("positions", ElementType.I32, rows)
                .input("slots", ElementType.I32, rows)
                .define(definition);
        this.program = (GraphProgram) session.compile(graph);
    }

    /** Runs one step. If it fails, no sequence has advanced. */
    void run(List<Decoder.Part> parts) {
        Bound step = fill(parts);
        step.instance().run();
        for (int i = 0; i < parts.size(); i++) {
            Decoder.Part part = parts.get(i);
            long offset = (long) i * config.vocabulary() * Float.BYTES;
            MemorySegment.copy(step.logits(), JAVA_FLOAT, offset, part.logits(), 0, config.vocabulary());
            part.sequence().advance(part.ids());
        }
    }

    /** Returns a step with its inputs filled, but not run. */
    BoundProgram prepare(List<Decoder.Part> parts) {
        return fill(parts).instance();
    }

    private Bound fill(List<Decoder.Part> parts) {
        int tokens = 0;
        int pages = 0;
        for (Decoder.Part part : parts) {
            part.sequence().reserve(part.ids().length);
            tokens += part.ids().length;
            pages = Math.max(pages, Math.ceilDiv(part.sequence().length() + part.ids().length, PAGE));
        }
        Bound step = bound(new Sizes(parts.size(), tokens, pages));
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
        // The pool moves when it grows, and only then.
        if (pool.memory().byteSize() != poolBytes) {
            poolBytes = pool.memory().byteSize();
            program.forget();
            last = null;
        }
        if (last == null || !last.sizes().equals(sizes)) {
            last = null;
            last = bind(sizes);
        }
        return last;
    }

    private Bound bind(Sizes sizes) {
        BoundProgram instance = program.instance(Map.of(
                "sequences", (long) sizes.sequences(), "tokens", (long) sizes.tokens(), "pages", (long) sizes.pages()));
        Map<String, View> inputs = instance.trace().inputs();
        List<Angles> angles = new ArrayList<>();
        for (int i = 0; i < config.rotaries().size(); i++) {
            angles.add(new Angles(
                    config.rotaries().get(i),
                    memory(inputs, Rotary.input("cos", i)),
                    memory(inputs, Rotary.input("sin", i))));
        }
        return new Bound(
                sizes,
                instance,
                memory(inputs, "ids"),
                memory(inputs, "table"),
                memory(inputs, "positions"),
                memory(inputs, "slots"),
                angles,
                memory(instance.trace().outputs(), "logits"));
    }

    private static MemorySegment memory(Map<String, View> tensors, String name) {
        return Objects.requireNonNull(tensors.get(name)).segment();
    }

    @Override
    public void close() {
        program.close();
    }
}
