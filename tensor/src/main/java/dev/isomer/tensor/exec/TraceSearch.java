package dev.isomer.tensor.exec;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Guards;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the traces that a saved program needs to do without its definition. From the sizes of each trace it moves the dimensions that
 * its guards mention, and runs the definition wherever no trace serves yet. What it misses costs a refusal at a run, and never a result.
 */
public final class TraceSearch {
    /** The most traces of one saved program. */
    public static final int MAX_TRACES = 4096;

    // What the search may add to the runs that it is given.
    private static final int MOST_RUNS = 2048;
    private static final int MOST_NODES = 200_000;
    private static final long MOST_BYTES = 256 << 20;

    /** Every value this near to 0 or to a trace's own is tried, which finds the cases of small sizes and of remainders. */
    private static final int NEAR = 128;

    /** A run of the definition, which may have refused its sizes. If it {@code covers}, so would it all that its guards admit. */
    private record Run(
            Map<String, Long> sizes, Map<String, View> parameters, List<String> key, Guards guards, boolean covers) {}

    private final Session session;
    private final GraphDefinition graph;
    private final Map<String, Long> bounds;
    private final List<Run> runs = new ArrayList<>();
    private final List<Trace> traces = new ArrayList<>();
    private final Set<List<Object>> tried = new HashSet<>();
    private final Set<MemorySegment> constants = new HashSet<>();

    /** The dimensions whose very values the definition asks for. */
    private final NavigableSet<String> fixed = new TreeSet<>();

    private long nodes;
    private long bytes;
    private boolean gaveUp;

    TraceSearch(Session session, GraphDefinition graph) {
        this.session = session;
        this.graph = graph;
        this.bounds = graph.bounds();
    }

    /** Adds sizes that the program has served. A refusal of those is the caller's to see. */
    void require(Map<String, Long> sizes, Map<String, View> parameters) {
        List<String> key = GraphPlan.key(parameters);
        if (traces.stream().noneMatch(trace -> trace.serves(sizes, key))) {
            Guards guards = new Guards(sizes);
            keep(new Run(sizes, parameters, key, guards, true), guards.gather(() -> graph.trace(parameters)));
        }
    }

    /** Returns the traces, and reports a downgrade if it knows that they leave sizes out. */
    List<Trace> complete() {
        if (runs.isEmpty() && !graph.hasParameters()) {
            Map<String, Long> small = new HashMap<>(bounds);
            small.replaceAll((_, bound) -> Math.min(bound, 2));
            attempt(small, Map.of(), List.of());
        }
        int given = runs.size();
        nodes = 0;
        bytes = -session.memoryInUse();
        for (int i = 0; i < runs.size() && !gaveUp && graph.body() != null; i++) {
            Run from = runs.get(i);
            for (Map<String, Long> sizes : neighbours(from)) {
                if (!movesFixed(from, sizes) && tried.add(List.of(sizes, from.key())) && !covered(sizes, from.key())) {
                    gaveUp |= runs.size() - given >= MOST_RUNS
                            || nodes > MOST_NODES
                            || bytes + session.memoryInUse() > MOST_BYTES;
                    if (!gaveUp) {
                        attempt(sizes, from.parameters(), from.key());
                    }
                }
            }
        }
        if (traces.isEmpty()) {
            throw View.invalid("only a run gives its parameters or sizes that suit it, so run it once first");
        } else if (gaveUp || hasTooManyValues()) {
            session.downgrade(
                    "a saved " + graph.name() + " for all sizes",
                    "one with " + traces.size() + " traces",
                    "its definition depends on more values of " + (fixed.isEmpty() ? bounds.keySet() : fixed)
                            + " than a file can hold");
        }
        return traces;
    }

    /** Sizes at which a guard has no value can never run, so they need no trace either. */
    private boolean covered(Map<String, Long> sizes, List<String> key) {
        try {
            return runs.stream()
                    .anyMatch(run -> run.covers()
                            && run.key().equals(key)
                            && run.guards().admit(sizes));
        } catch (IsomerException refusal) {
            return true;
        }
    }

    /** Returns whether the dimensions that are asked for have too many values for each to get a trace. */
    private boolean hasTooManyValues() {
        double combinations = 1;
        for (String symbol : fixed) {
            combinations *= bounds.getOrDefault(symbol, 0L) + 1.0;
        }
        return combinations > MOST_RUNS + 1;
    }

    private boolean movesFixed(Run from, Map<String, Long> sizes) {
        return hasTooManyValues()
                && fixed.stream()
                        .anyMatch(symbol ->
                                !Objects.equals(sizes.get(symbol), from.sizes().get(symbol)));
    }

    private void attempt(Map<String, Long> sizes, Map<String, View> parameters, List<String> key) {
        Guards guards = new Guards(sizes);
        try {
            keep(new Run(sizes, parameters, key, guards, true), guards.gather(() -> graph.trace(parameters)));
        } catch (RuntimeException refusal) {
            Reason reason = refusal instanceof IsomerException own ? own.reason() : Reason.INVALID_INPUT;
            if (reason != Reason.INVALID_INPUT && reason != Reason.UNSUPPORTED && reason != Reason.TOO_LONG) {
                throw refusal;
            }
            // A limit is checked on the sizes at hand, without a guard, so it says nothing of others.
            boolean covers = reason != Reason.TOO_LONG && !guards.sizes().isEmpty();
            runs.add(new Run(sizes, parameters, key, guards, covers));
            fixed.addAll(guards.fixedSymbols());
        }
    }

    private void keep(Run run, IrGraph traced) {
        runs.add(run);
        traces.add(new Trace(run.sizes(), run.parameters(), run.key(), run.guards(), traced));
        fixed.addAll(run.guards().fixedSymbols());
        measure(traced);
    }

    private void measure(IrGraph traced) {
        nodes += traced.nodes().size();
        for (GraphNode node : traced.nodes()) {
            if (node.op() instanceof RegionOp region) {
                region.bodies().forEach(this::measure);
            } else if (node.op() instanceof ConstantOp(View tensor)
                    && constants.add(tensor.buffer().segment())) {
                bytes += tensor.buffer().segment().byteSize();
            }
        }
    }

    /** Returns the sizes that move each guarded dimension by itself, and then all of them together. Small values come first. */
    private List<Map<String, Long>> neighbours(Run from) {
        NavigableSet<String> free = new TreeSet<>();
        from.guards().sizes().forEach(size -> size.addSymbols(free));
        free.retainAll(bounds.keySet());
        // A parameter's shape is part of what it is.
        for (GraphDefinition.Declared input : graph.inputs()) {
            if (input.role() == GraphDefinition.Role.PARAMETER) {
                input.type().dims().forEach(dim -> dim.name().ifPresent(free::remove));
            }
        }
        List<Set<String>> moves = new ArrayList<>();
        free.forEach(symbol -> moves.add(Set.of(symbol)));
        if (free.size() > 1) {
            moves.add(free);
        }
        List<Map<String, Long>> found = new ArrayList<>();
        for (Set<String> moved : moves) {
            values(from, moved).forEach(value -> found.add(with(from, moved, value)));
        }
        return found;
    }

    private Map<String, Long> with(Run from, Set<String> moved, long value) {
        Map<String, Long> sizes = new HashMap<>(from.sizes());
        moved.forEach(symbol -> sizes.put(symbol, Math.min(value, bounds.getOrDefault(symbol, 0L))));
        return sizes;
    }

    /** Returns the near values, and those on both sides of where a guard's size changes its sign. */
    private NavigableSet<Long> values(Run from, Set<String> moved) {
        long bound = moved.stream()
                .mapToLong(symbol -> bounds.getOrDefault(symbol, 0L))
                .max()
                .orElse(0);
        NavigableSet<Long> values = new TreeSet<>();
        long own = from.sizes().getOrDefault(moved.iterator().next(), 0L);
        for (long step = 0; step <= NEAR; step++) {
            values.addAll(List.of(step, own + step, Math.max(0, own - step)));
        }
        for (Size size : from.guards().sizes()) {
            // A size may be 0 along a stretch, as a quotient is, and that has two ends.
            for (int sign : new int[] {1, -1}) {
                long change = signChange(size.times(sign), from, moved, bound);
                values.addAll(List.of(Math.max(0, change - 1), change));
            }
        }
        return values.headSet(bound, true);
    }

    /** Bisects for the first value at which a size is positive if it is not at 0, or the other way round. */
    private long signChange(Size size, Run from, Set<String> moved, long bound) {
        Boolean first = isPositive(size, with(from, moved, 0));
        long same = 0;
        long other = bound + 1;
        while (same + 1 < other) {
            long middle = (same + other) / 2;
            if (Objects.equals(isPositive(size, with(from, moved, middle)), first)) {
                same = middle;
            } else {
                other = middle;
            }
        }
        return other > bound || isPositive(size, with(from, moved, other)) == null ? 0 : other;
    }

    /** Returns null where the size has no value, because it is past 64 bits or a bound. */
    private static @Nullable Boolean isPositive(Size size, Map<String, Long> sizes) {
        try {
            return size.at(sizes) > 0;
        } catch (IsomerException refusal) {
            return null;
        }
    }
}
