package dev.isomer.compiler.launch;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.StageArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A rough count of the scalar operations in a stage, which tells whether a second worker would pay. */
public final class Work {
    /** The most operations that a ranking spends on a term, for each byte of its key. */
    private static final double RADIX_PASS = 32;

    /** The operations that a load from main memory is worth, when several such loads overlap. */
    private static final double MISS = 64;

    private static final double CACHED_BYTES = 8 << 20;
    private static final int LINE_ELEMENTS = 16;

    private final List<AxisNode> axes;
    private final List<Fold> folds;
    private final List<Work> steps = new ArrayList<>();
    private final Map<Array, Work> inlined;
    private double operations = 1;

    /** For each array, the loads of one element or step that may land anywhere in it. */
    private final Map<Array, Double> jumps = new HashMap<>();

    /** For each axis of the stage's scan, scatter or ranking, the most indices that one run of that serves. */
    private final Map<AxisNode, Long> served;

    /** @param inlined the work of each stage that its readers evaluate */
    Work(StageArray stage, Map<Array, Work> inlined, Map<AxisNode, Long> served) {
        this(stage.axes(), List.of(stage.value()), Fold.within(List.of(stage.value())), inlined, served);
    }

    private Work(
            List<AxisNode> axes,
            List<Node> roots,
            List<Fold> folds,
            Map<Array, Work> inlined,
            Map<AxisNode, Long> served) {
        this.served = served;
        this.inlined = inlined;
        this.axes = axes;
        this.folds = folds;
        Set<Node> seen = new HashSet<>();
        for (Node root : roots) {
            count(root, seen);
        }
        for (Fold fold : folds) {
            steps.add(new Work(List.of(), fold.updates(), fold.nested(), inlined, Map.of()));
        }
    }

    private void count(Node node, Set<Node> seen) {
        if (!node.structural() && !node.form().operands().isEmpty() && seen.add(node)) {
            operations += node.form() instanceof Form.Result ? 0 : 1;
            if (node.form() instanceof Form.Load load) {
                count(load);
            }
            for (Node operand : node.form().operands()) {
                count(operand, seen);
            }
        }
    }

    private void count(Form.Load load) {
        Work evaluated = inlined.get(load.array());
        if (evaluated != null) {
            operations += evaluated.operations;
            evaluated.jumps.forEach((array, count) -> jumps.merge(array, count, Double::sum));
        }
        load.operands().stream()
                .filter(index -> !index.free().isEmpty())
                .reduce((_, later) -> later)
                .filter(finest -> !creeps(finest))
                .ifPresent(_ -> jumps.merge(load.array(), 1.0, Double::sum));
    }

    /** Returns whether an index follows some axis in steps so short that most fall in the cache line of the last. */
    private static boolean creeps(Node index) {
        if (!(index.form() instanceof Form.Apply(Op op, List<Node> operands)) || !index.fitsIndex()) {
            return index instanceof AxisNode;
        }
        return op == Op.MUL
                ? operands.stream().anyMatch(Work::creeps)
                        && operands.stream()
                                .anyMatch(factor ->
                                        factor.form() instanceof Form.Constant(long by) && Math.abs(by) < LINE_ELEMENTS)
                : op.isIndexArithmetic() && operands.stream().anyMatch(Work::creeps);
    }

    /** @param waits whether a load that is likely to miss the caches counts for the time that it takes */
    double of(Binding binding, boolean waits) {
        double total = operations;
        for (Map.Entry<Array, Double> loads : jumps.entrySet()) {
            total += waits && outgrowsCaches(binding, loads.getKey()) ? MISS * loads.getValue() : 0;
        }
        for (int i = 0; i < folds.size(); i++) {
            Fold fold = folds.get(i);
            double cost = trips(binding, fold) * (steps.get(i).of(binding, waits) + sorting(fold));
            for (AxisNode axis : fold.swept()) {
                cost /= (double) Math.clamp(binding.extent(axis), 1, served.getOrDefault(axis, 1L));
            }
            total += cost;
        }
        for (AxisNode axis : axes) {
            total *= (double) binding.extent(axis);
        }
        return total;
    }

    private static boolean outgrowsCaches(Binding binding, Array array) {
        double bytes = array.type().bytes();
        for (AxisNode axis : array.shape()) {
            bytes *= (double) binding.extent(axis);
        }
        return bytes > CACHED_BYTES;
    }

    private static double sorting(Fold fold) {
        return fold.role() == Fold.Role.RANKING
                ? RADIX_PASS * fold.updates().getFirst().type().bits() / Byte.SIZE
                : 0;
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
