package dev.isomer.tensor.graph;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.Staging;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.ops.Call;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Runs the nodes that read only constants, and copies the constants that kernels cannot reach. Each result is kept for
 * the program's other instances, under a key that says how it came about.
 */
final class Constants {
    private final Session session;
    private final Map<Object, List<MemorySegment>> known = new HashMap<>();

    Constants(Session session) {
        this.session = session.host();
    }

    /** Returns the trace without those nodes, and adds the keys of the results that it needs to {@code used}. */
    Trace fold(Trace trace, Set<Object> used) {
        Map<Place, Place> folded = new HashMap<>();
        UnaryOperator<View> resolve =
                view -> view.place().traced() ? view.on(folded.getOrDefault(view.place(), view.place())) : view;
        List<GraphNode> kept = new ArrayList<>();
        for (GraphNode traced : trace.nodes()) {
            GraphNode node = traced;
            if (traced.reads().stream().anyMatch(view -> folded.containsKey(view.place()) || unreachable(view))) {
                node = traced.mapped(view -> reachable(traced.name(), resolve.apply(view), used));
            }
            Call call = node.call();
            if (call == null
                    || node.writesState()
                    || node.writesPart()
                    || node.reads().stream().anyMatch(view -> view.place().traced())) {
                kept.add(node);
                continue;
            }
            List<MemorySegment> results = evaluate(node, call, used);
            for (int i = 0; i < results.size(); i++) {
                folded.put(node.writes().get(i).place(), new Place(results.get(i)));
            }
        }
        Map<String, View> outputs = new LinkedHashMap<>(trace.outputs());
        outputs.replaceAll((_, view) -> resolve.apply(view));
        return new Trace(trace.inputs(), kept, outputs);
    }

    private static boolean unreachable(View view) {
        return !view.place().traced() && Backing.obstacle(view.segment()) != null;
    }

    private View reachable(String node, View view, Set<Object> used) {
        if (!unreachable(view)) {
            return view;
        }
        Place place = view.place();
        used.add(place);
        List<MemorySegment> copy = known.computeIfAbsent(place, _ -> {
            long start = System.nanoTime();
            View bytes = Views.denseCopy(Views.dense(place, ElementType.U8, new long[] {place.bytes()}));
            Staging.report(
                    session.sink(),
                    "a constant of " + node,
                    bytes,
                    String.valueOf(Backing.obstacle(place.segment())),
                    start);
            return List.of(bytes.segment());
        });
        return view.on(new Place(copy.getFirst()));
    }

    private List<MemorySegment> evaluate(GraphNode node, Call call, Set<Object> used) {
        List<Object> key = new ArrayList<>(List.of(call.recipe(), call.params()));
        for (View view : node.reads()) {
            // Segments are equal if they start at one address. The scope tells apart the arenas that have had it.
            key.addAll(List.of(
                    view.segment(),
                    view.segment().scope(),
                    Arrays.toString(view.shape()),
                    Arrays.toString(view.strides())));
        }
        node.writes().forEach(view -> key.add(Arrays.toString(view.shape())));
        used.add(key);
        return known.computeIfAbsent(key, _ -> {
            List<MemorySegment> results = new ArrayList<>();
            for (View view : node.writes()) {
                results.add(Views.allocate(view.place().bytes()));
                view.place().assign(results.getLast());
            }
            session.submit(node.use(), call);
            return results;
        });
    }

    /** Forgets the results that no instance needs. */
    void retain(Set<Object> keys) {
        known.keySet().retainAll(keys);
    }
}
