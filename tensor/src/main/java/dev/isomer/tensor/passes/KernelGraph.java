package dev.isomer.tensor.passes;

import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** A graph as kernel calls on views of buffers, in an order in which they could run. */
public record KernelGraph(
        Map<String, View> inputs, Map<String, View> states, List<KernelNode> nodes, Map<String, View> outputs) {
    KernelGraph with(List<KernelNode> changed) {
        return new KernelGraph(inputs, states, changed, outputs);
    }

    /**
     * Returns it for one run: with no symbolic size, new buffers for the workspace, and no node whose result is empty.
     *
     * @param given the dense tensor of each state
     */
    public KernelGraph fixedAt(Map<String, Long> values, Map<String, View> given) {
        Map<TensorBuffer, TensorBuffer> buffers = new IdentityHashMap<>();
        given.forEach((name, tensor) ->
                buffers.put(Objects.requireNonNull(states.get(name)).buffer(), new TensorBuffer(tensor.segment())));
        Map<View, View> views = new IdentityHashMap<>();
        UnaryOperator<View> fixed = view -> views.computeIfAbsent(
                view,
                _ -> view.fixedAt(
                        values,
                        view.buffer().origin() == TensorBuffer.Origin.FIXED
                                ? view.buffer()
                                : buffers.computeIfAbsent(
                                        view.buffer(),
                                        buffer ->
                                                new TensorBuffer(buffer.bytes().fixedAt(values), buffer.origin()))));
        List<KernelNode> all = new ArrayList<>();
        boolean anyEmpty = false;
        for (KernelNode node : nodes) {
            all.add(node.fixedAt(values, fixed));
            anyEmpty |= all.getLast().writes().stream().anyMatch(view -> view.size() == 0);
        }
        KernelGraph bound = new KernelGraph(mapped(inputs, fixed), mapped(states, fixed), all, mapped(outputs, fixed));
        return anyEmpty ? bound.pruned() : bound;
    }

    static Map<String, View> mapped(Map<String, View> views, UnaryOperator<View> change) {
        Map<String, View> changed = new LinkedHashMap<>(views);
        changed.replaceAll((_, view) -> change.apply(view));
        return changed;
    }

    /** Drops the nodes that write no element, and those that only such nodes need. */
    private KernelGraph pruned() {
        Set<TensorBuffer> needed = new HashSet<>();
        outputs.values().forEach(view -> needed.add(view.buffer()));
        List<KernelNode> kept = new ArrayList<>();
        for (KernelNode node : nodes.reversed()) {
            if (node.writes().stream()
                    .anyMatch(view -> view.size() > 0 && (node.writesState() || needed.contains(view.buffer())))) {
                kept.add(node);
                node.reads().forEach(view -> needed.add(view.buffer()));
            }
        }
        return with(new ArrayList<>(kept.reversed()));
    }

    /** Checks that the nodes have their own names, and read no buffer of the workspace before it is written. */
    void verify(String pass) {
        Set<String> names = new HashSet<>();
        Set<TensorBuffer> written = new HashSet<>();
        inputs.values().forEach(view -> written.add(view.buffer()));
        Predicate<View> unwritten = view -> view.buffer().inWorkspace()
                && !written.contains(view.buffer())
                && !view.count().is(0);
        for (KernelNode node : nodes) {
            if (!names.add(node.name()) || node.reads().stream().anyMatch(unwritten)) {
                throw new AssertionError(
                        "after " + pass + ", " + node.name() + " repeats a name, or reads what nothing wrote");
            }
            node.writes().forEach(view -> written.add(view.buffer()));
        }
        if (outputs.values().stream().anyMatch(unwritten)) {
            throw new AssertionError("after " + pass + ", nothing writes an output");
        }
    }
}
