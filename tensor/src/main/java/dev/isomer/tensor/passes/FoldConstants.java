package dev.isomer.tensor.passes;

import dev.isomer.compiler.launch.Backing;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Guards;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Runs the nodes that read only constants, and copies the constants that kernels cannot reach. Each result is kept for
 * the program's other plans, under a key that says how it came about.
 */
public final class FoldConstants {
    private final Consumer<KernelCall> runner;
    private final Predicate<MemorySegment> mappedByContext;
    private final TraceSink sink;
    private final Map<Object, List<MemorySegment>> known = new HashMap<>();

    /**
     * @param runner runs a call on the host
     * @param mappedByContext tells the files that kernels read where they lie
     */
    public FoldConstants(Consumer<KernelCall> runner, Predicate<MemorySegment> mappedByContext, TraceSink sink) {
        this.mappedByContext = mappedByContext;
        this.runner = runner;
        this.sink = sink;
    }

    /** Returns the graph without those nodes, and adds the keys of the results that it needs to {@code used}. */
    KernelGraph run(KernelGraph graph, Set<Object> used) {
        Map<TensorBuffer, TensorBuffer> folded = new HashMap<>();
        UnaryOperator<View> resolve =
                view -> folded.containsKey(view.buffer()) ? view.on(folded.get(view.buffer())) : view;
        List<KernelNode> kept = new ArrayList<>();
        Map<TensorBuffer, Integer> writers = new HashMap<>();
        graph.nodes().forEach(node -> node.writes().forEach(view -> writers.merge(view.buffer(), 1, Integer::sum)));
        for (KernelNode traced : graph.nodes()) {
            KernelNode node = traced;
            if (traced.reads().stream().anyMatch(view -> folded.containsKey(view.buffer()) || unreachable(view))) {
                node = traced.mapped(view -> reachable(traced.name(), resolve.apply(view), used));
            }
            KernelCall call = node.call();
            if (call == null
                    || node.writesState()
                    || node.writesPart()
                    || node.writes().stream().anyMatch(view -> writers.getOrDefault(view.buffer(), 0) > 1)
                    || !call.sizes().values().stream().allMatch(Size::isConstant)
                    || !call.operands().values().stream().allMatch(View::isConstant)
                    || !node.reads().stream().allMatch(view -> view.buffer().origin() == TensorBuffer.Origin.FIXED)) {
                kept.add(node);
                continue;
            }
            List<MemorySegment> results = evaluate(node, call, used);
            for (int i = 0; i < results.size(); i++) {
                folded.put(node.writes().get(i).buffer(), new TensorBuffer(results.get(i)));
            }
        }
        return new KernelGraph(graph.inputs(), graph.states(), kept, KernelGraph.mapped(graph.outputs(), resolve));
    }

    private boolean unreachable(View view) {
        return view.buffer().origin() == TensorBuffer.Origin.FIXED
                && Backing.obstacle(view.buffer().segment()) != null
                && !mappedByContext.test(view.buffer().segment());
    }

    private View reachable(String node, View view, Set<Object> used) {
        if (!unreachable(view)) {
            return view;
        }
        TensorBuffer place = view.buffer();
        used.add(place);
        List<MemorySegment> copy = known.computeIfAbsent(place, _ -> {
            long start = System.nanoTime();
            MemorySegment bytes = Views.denseCopy(place.segment());
            Contents.report(
                    sink,
                    "a constant of " + node,
                    bytes.byteSize(),
                    String.valueOf(Backing.obstacle(place.segment())),
                    start);
            return List.of(bytes);
        });
        return view.on(new TensorBuffer(copy.getFirst()));
    }

    private List<MemorySegment> evaluate(KernelNode node, KernelCall call, Set<Object> used) {
        List<Object> key = new ArrayList<>(List.of(
                call.spec(),
                call.params(),
                new TreeMap<>(call.sizes()).values().stream().map(Size::value).toList()));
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
                results.add(Views.allocate(view.buffer().bytes().value()));
                view.buffer().assign(results.getLast());
            }
            Map<String, Long> values = Guards.examples();
            runner.accept(call.fixedAt(values, view -> view.fixedAt(values, view.buffer())));
            return results;
        });
    }

    /** Forgets the results that no plan needs. */
    public void retain(Set<Object> keys) {
        known.keySet().retainAll(keys);
    }
}
