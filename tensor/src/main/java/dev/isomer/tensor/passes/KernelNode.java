package dev.isomer.tensor.passes;

import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One step of a program.
 *
 * @param call its kernel's launch, or null if it has a {@code step}
 */
public record KernelNode(
        String name,
        List<String> fused,
        @Nullable KernelCall call,
        @Nullable HostStep step,
        List<View> reads,
        List<View> writes,
        Optional<Hints.Hint> hint)
        implements Program.Node {

    static KernelNode of(String name, List<String> fused, KernelCall call) {
        List<View> reads = new ArrayList<>();
        List<View> writes = new ArrayList<>();
        // In order of name, so that memory is planned the same in every JVM.
        String[] operands = call.operands().keySet().toArray(new String[0]);
        Arrays.sort(operands);
        List<String> outputs = call.spec().outputs();
        for (String operand : operands) {
            (outputs.contains(operand) ? writes : reads)
                    .add(Objects.requireNonNull(call.operands().get(operand)));
        }
        return new KernelNode(name, fused, call, null, reads, writes, Optional.empty());
    }

    /** Returns the kernel's axes that its hint makes parallel. */
    public List<String> parallel() {
        List<String> axes = new ArrayList<>();
        for (String dimension : hint.isPresent() ? hint.get().dimensions() : List.<String>of()) {
            axes.add(Objects.requireNonNull(
                    Objects.requireNonNull(call).spec().dimensions().get(dimension)));
        }
        return axes.stream().distinct().toList();
    }

    /** Returns how many of {@code workers} its hint leaves it. */
    public int workers(int workers) {
        return hint.isPresent() ? Math.min(workers, hint.get().parallelism().orElse(workers)) : workers;
    }

    /** Returns whether it is a kernel whose schedule the planner chooses. */
    public boolean planned() {
        return call != null && call.spec().loops() == null;
    }

    /** Returns whether it writes memory that outlives a run, as a KV cache does. */
    public boolean writesState() {
        for (View view : writes) {
            if (!view.buffer().inWorkspace()) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether it is one of several that fill a tensor, as the parts of a concatenation do. */
    boolean writesPart() {
        return call != null
                && !call.result().signature().bytes().is(call.result().buffer().bytes());
    }

    /** Returns the node with other views in the place of its operands. */
    KernelNode mapped(UnaryOperator<View> change) {
        return with(call == null ? null : call.mapped(change), change);
    }

    /** Returns it for a run whose symbols have these values. */
    public KernelNode fixedAt(Map<String, Long> values, UnaryOperator<View> fixed) {
        return with(call == null ? null : call.fixedAt(values, fixed), fixed);
    }

    private KernelNode with(@Nullable KernelCall changed, UnaryOperator<View> change) {
        return new KernelNode(name, fused, changed, step, mapped(reads, change), mapped(writes, change), hint);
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
