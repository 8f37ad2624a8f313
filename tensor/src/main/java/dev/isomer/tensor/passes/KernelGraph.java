package dev.isomer.tensor.passes;

import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** A graph as kernel calls on views of buffers, in an order in which they could run. */
public record KernelGraph(
        Map<String, View> inputs, Map<String, View> states, List<KernelNode> nodes, Map<String, View> outputs) {
    KernelGraph with(List<KernelNode> changed) {
        return new KernelGraph(inputs, states, changed, outputs);
    }

    /** Returns other views by the same names, in the same order. */
    public static Map<String, View> mapped(Map<String, View> views, UnaryOperator<View> change) {
        Map<String, View> changed = new LinkedHashMap<>(views);
        changed.replaceAll((_, view) -> change.apply(view));
        return changed;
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
