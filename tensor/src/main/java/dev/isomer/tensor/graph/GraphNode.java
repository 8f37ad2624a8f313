package dev.isomer.tensor.graph;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.engine.Kernels;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One op of a trace.
 *
 * @param use the op as the definition called it
 * @param call its kernel's launch, or null for an op in Java
 */
public record GraphNode(
        String name,
        List<String> fused,
        Use use,
        @Nullable Call call,
        Graph.@Nullable JavaOp code,
        List<View> reads,
        List<View> writes,
        Optional<Hints.Hint> hint)
        implements Program.Node {

    static GraphNode of(String name, List<String> fused, Use use, Call call) {
        List<View> reads = new ArrayList<>();
        List<View> writes = new ArrayList<>();
        // In order of name, so that memory is planned the same in every JVM.
        String[] operands = call.operands().keySet().toArray(new String[0]);
        Arrays.sort(operands);
        List<String> outputs = call.recipe().outputs();
        for (String operand : operands) {
            (outputs.contains(operand) ? writes : reads)
                    .add(Objects.requireNonNull(call.operands().get(operand)));
        }
        return new GraphNode(name, fused, use, call, null, reads, writes, Optional.empty());
    }

    /** Returns the kernel's axes that its hint makes parallel. */
    public List<String> parallel() {
        List<String> axes = new ArrayList<>();
        for (String dimension : hint.isPresent() ? hint.get().dimensions() : List.<String>of()) {
            axes.add(Objects.requireNonNull(
                    Objects.requireNonNull(call).recipe().dimensions().get(dimension)));
        }
        return axes;
    }

    /** Returns how many of {@code workers} its hint leaves it. */
    public int workers(int workers) {
        return hint.isPresent() ? Math.min(workers, hint.get().parallelism().orElse(workers)) : workers;
    }

    /** Returns whether it is a kernel whose schedule the planner chooses. */
    public boolean planned() {
        return call != null && call.recipe().loops() == null;
    }

    /** Returns what decides its kernel, under its hint and a budget beside the context's. */
    Kernels.Request request(Session session, long budget) {
        return session.request(Objects.requireNonNull(call), workers(session.workers()), budget, parallel());
    }

    /** Returns whether it writes memory that outlives a run, as a KV cache does. */
    boolean writesState() {
        for (View view : writes) {
            if (!view.place().traced()) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether it is one of several that fill a tensor, as the parts of a concatenation do. */
    boolean writesPart() {
        return call != null
                && call.result().size() * call.result().type().bytes()
                        < call.result().place().bytes();
    }

    /** Returns the node with other views in the place of its operands. */
    GraphNode mapped(UnaryOperator<View> change) {
        Call changed = null;
        if (call != null) {
            Map<String, View> operands = new HashMap<>(call.operands());
            operands.replaceAll((_, view) -> change.apply(view));
            changed = new Call(call.recipe(), operands, call.params(), change.apply(call.result()));
        }
        Use used = new Use(use.op(), mapped(use.inputs(), change), use.attributes());
        return new GraphNode(name, fused, used, changed, code, mapped(reads, change), mapped(writes, change), hint);
    }

    private static List<View> mapped(List<View> views, UnaryOperator<View> change) {
        List<View> changed = new ArrayList<>(views);
        changed.replaceAll(change);
        return changed;
    }

    @Override
    public String toString() {
        return name
                + (fused.isEmpty() ? "" : " with " + String.join(", ", fused))
                + (hint.isPresent() ? ", " + hint.get() : "");
    }
}
