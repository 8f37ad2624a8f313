package dev.isomer.compiler.launch;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A rough count of the scalar operations in a stage, which tells whether a second worker would pay. */
public final class Work {
    private final List<AxisNode> axes;
    private final List<Fold> folds;
    private final List<Work> steps = new ArrayList<>();
    private final Map<Array, Double> inlined;
    private double operations = 1;

    /** @param inlined the operations of one element of each stage that its readers evaluate */
    Work(StageArray stage, Map<Array, Double> inlined) {
        this(stage.axes(), List.of(stage.value()), Fold.within(List.of(stage.value())), inlined);
    }

    private Work(List<AxisNode> axes, List<Node> roots, List<Fold> folds, Map<Array, Double> inlined) {
        this.inlined = inlined;
        this.axes = axes;
        this.folds = folds;
        Set<Node> seen = new HashSet<>();
        for (Node root : roots) {
            count(root, seen);
        }
        for (Fold fold : folds) {
            steps.add(new Work(List.of(), fold.updates(), fold.nested(), inlined));
        }
    }

    private void count(Node node, Set<Node> seen) {
        if (!node.structural() && !node.form().operands().isEmpty() && seen.add(node)) {
            operations += node.form() instanceof Form.Result ? 0 : 1;
            operations += node.form() instanceof Form.Load load ? inlined.getOrDefault(load.array(), 0.0) : 0;
            for (Node operand : node.form().operands()) {
                count(operand, seen);
            }
        }
    }

    /** Returns the operations of one element, outside its folds. */
    double ofElement() {
        return operations;
    }

    double of(Binding binding) {
        double total = operations;
        for (int i = 0; i < folds.size(); i++) {
            total += trips(binding, folds.get(i)) * steps.get(i).of(binding);
        }
        for (AxisNode axis : axes) {
            total *= (double) binding.extent(axis);
        }
        return total;
    }

    /** Returns the most steps that a fold takes. */
    public static double trips(Binding binding, Fold fold) {
        long trips = binding.extent(fold.axis());
        Interval<Long> from = binding.of(fold.from());
        Interval<Long> to = binding.of(fold.to());
        if (from.low() != null && from.high() != null && to.low() != null && to.high() != null) {
            trips = Math.clamp(Math.max(to.low() - from.low(), to.high() - from.high()), 0, trips);
        }
        return (double) Math.ceilDiv(trips, fold.step());
    }
}
