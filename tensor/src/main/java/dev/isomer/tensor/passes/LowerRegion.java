package dev.isomer.tensor.passes;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Lowers a conditional or a loop to its bodies' kernels between {@linkplain HostStep markers}. Its results have buffers of their own. */
final class LowerRegion {
    private LowerRegion() {}

    static List<View> run(Lower lower, GraphNode node, RegionOp op, List<View> inputs) {
        List<View> results = node.resultTypes().stream()
                .map(type -> lower.result(type, false))
                .toList();
        switch (op) {
            case RegionOp.Conditional conditional -> conditional(lower, node.name(), conditional, inputs, results);
            case RegionOp.ForLoop loop -> loop(lower, node.name(), loop, inputs, results);
        }
        lower.mark(node.name(), HostStep.Marker.END, List.of(), List.of());
        return results;
    }

    private static void conditional(Lower lower, String name, RegionOp op, List<View> inputs, List<View> results) {
        lower.mark(name, HostStep.Marker.IF, List.of(inputs.getFirst()), List.of());
        assign(lower, lower.inline(op.bodies().getFirst(), op.captures(0, inputs)), results);
        lower.mark(name, HostStep.Marker.ELSE, List.of(), List.of());
        assign(lower, lower.inline(op.bodies().getLast(), op.captures(1, inputs)), results);
    }

    private static void loop(Lower lower, String name, RegionOp.ForLoop op, List<View> inputs, List<View> carried) {
        View index = lower.result(RegionOp.ForLoop.INDEX, false);
        assign(lower, inputs, carried);
        lower.mark(
                name, new HostStep.BeginLoop(op.trips()), inputs.subList(op.carried(), op.operands()), List.of(index));
        IntFunction<List<View>> inline = body -> lower.inline(
                op.bodies().get(body),
                Stream.of(List.of(index), carried, op.captures(body, inputs))
                        .flatMap(List::stream)
                        .toList());
        if (op.bodies().size() > 1) {
            lower.mark(name, HostStep.Marker.WHILE, inline.apply(0), List.of());
        }
        List<View> next = new ArrayList<>(inline.apply(op.bodies().size() - 1));
        // The carried values change all at once, so one that is a view of another is set aside first.
        for (int i = 0; i < next.size(); i++) {
            View value = next.get(i);
            if (!value.equals(carried.get(i))
                    && carried.stream().anyMatch(old -> old.buffer().equals(value.buffer()))) {
                next.set(i, lower.copy(value));
            }
        }
        for (int i = 0; i < next.size(); i++) {
            if (!next.get(i).equals(carried.get(i))) {
                // Not as elementwise work: fused with it, a kernel would write a carried value that it or a later one
                // reads.
                KernelCall copy = copy(next.get(i), carried.get(i));
                lower.submit(KernelCall.of(copy.spec(), copy.operands(), copy.result()));
            }
        }
    }

    private static void assign(Lower lower, List<View> values, List<View> targets) {
        for (int i = 0; i < targets.size(); i++) {
            lower.submit(copy(values.get(i), targets.get(i)));
        }
    }

    private static KernelCall copy(View value, View target) {
        return Elementwise.call(Formula.CONVERT, List.of(value), target);
    }
}
