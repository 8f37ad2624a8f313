package dev.isomer.runtime.task;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Infers the edges that keep accesses in the tasks' order: read after write, write after read and write after write. */
final class Hazards {
    /** A list that shares its tail, so that cutting a span in two copies nothing. */
    private record Reader(int task, @Nullable Reader earlier) {}

    /** The last writer of a span, or -1, and who has read it since. A span reaches to the start of the next. */
    private record Span(int writer, @Nullable Reader readers) {}

    private final IdentityHashMap<Object, TreeMap<Long, Span>> buffers = new IdentityHashMap<>();
    private final Edges edges;
    private long steps;

    private Hazards(Edges edges) {
        this.edges = edges;
    }

    /** Adds the edges for {@code accesses}, which are in the order of their tasks. */
    static void infer(List<BufferAccess> accesses, Edges edges) {
        Hazards hazards = new Hazards(edges);
        accesses.forEach(hazards::add);
    }

    private void add(BufferAccess access) {
        TreeMap<Long, Span> spans =
                buffers.computeIfAbsent(access.buffer(), _ -> new TreeMap<>(Map.of(0L, new Span(-1, null))));
        cut(spans, access.start());
        cut(spans, access.end());
        SortedMap<Long, Span> covered = spans.subMap(access.start(), access.end());
        for (Map.Entry<Long, Span> entry : covered.entrySet()) {
            Span span = entry.getValue();
            order(span.writer(), access.task());
            if (access.writes()) {
                for (Reader reader = span.readers(); reader != null; reader = reader.earlier()) {
                    order(reader.task(), access.task());
                }
            } else {
                entry.setValue(new Span(span.writer(), new Reader(access.task(), span.readers())));
            }
        }
        if (access.writes()) {
            covered.clear();
            spans.put(access.start(), new Span(access.task(), null));
        }
    }

    private static void cut(NavigableMap<Long, Span> spans, long at) {
        spans.putIfAbsent(at, Objects.requireNonNull(spans.floorEntry(at)).getValue());
    }

    private void order(int earlier, int later) {
        if (++steps > Edges.MAX_EDGES) {
            throw Edges.tooMany();
        }
        if (earlier >= 0 && earlier != later) {
            edges.add(earlier, later);
        }
    }
}
