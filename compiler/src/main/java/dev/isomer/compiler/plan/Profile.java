package dev.isomer.compiler.plan;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.ByteDot;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Inlining;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.compiler.lang.Substitution;
import dev.isomer.compiler.lang.Sweeps;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Work;
import dev.isomer.compiler.lower.AccumulatedDot;
import dev.isomer.compiler.lower.ShortProducts;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the planner sees of a stage. Axes are numbered: first the stage's own, then those that it folds or sweeps. */
final class Profile {
    /**
     * An operation or a load.
     *
     * @param axes a bit for each of the stage's own axes that its value differs along
     * @param type the widest of its result and its operands
     */
    record Operation(
            long axes,
            ScalarType type,
            double cost,
            double counts,
            @Nullable Traffic from,
            Form.@Nullable Dot dot) {}

    /** The stage's body, or a fold's: what one step does, and how many steps there are each time that it is entered. */
    record Scope(@Nullable Fold fold, double trips, long axes, List<Operation> operations, List<Scope> inner) {}

    final Nest nest;
    final Machine machine;

    /** The stages that its register tile evaluates where it reads them. They count as part of it. */
    final List<StageArray> inlined;

    final List<AxisNode> axes;
    final int own;
    final double[] extents;
    final List<Traffic> loads = new ArrayList<>();
    final Traffic store;
    final Scope body;

    /** The innermost fold that takes the most steps, and the outermost around it; null where there is no fold. */
    final @Nullable Scope hottest;

    final @Nullable Scope outermost;

    /** Whether it takes dots of bytes, whose words need registers beside the accumulators. */
    boolean dots;

    /** Whether such words must be taken apart first. */
    boolean unpacks;

    /**
     * A bit for each own axis that no tile lies along: that of a recurrence's steps, or one along which a fold's segments lie,
     * where a tile would wait for its longest.
     */
    long untiled;

    /** The recurrence in whose steps it is computed, and the number of their axis or -1. */
    final @Nullable Recurrence recurrence;

    final int steps;

    /** The runs that it is grouped by, and the number of their axis or -1. */
    final @Nullable ExpectedRuns runs;

    final int grouped;

    /** The number of the axis whose keys come in runs too short to group by, or -1. */
    final int ungrouped;

    private final Binding binding;

    /** For each fold whose outputs take different parts of its axis, its index as the start of a part and a place in it. */
    private final Map<Node, Node> places = new HashMap<>();

    private final Map<Node, Long> variables = new HashMap<>();

    Profile(Nest nest, Binding binding, List<StageArray> inlined, Machine machine) {
        this.machine = machine;
        this.inlined = inlined;
        this.nest = nest;
        this.binding = binding;
        StageArray stage = nest.stage();
        axes = new ArrayList<>(stage.axes());
        axes.removeAll(stage.swept());
        own = axes.size();
        axes.addAll(stage.swept());
        recurrence = binding.definition().recurrence(stage);
        steps = recurrence == null ? -1 : axes.indexOf(recurrence.axis());
        untiled = steps < 0 ? 0 : 1L << steps;
        for (int axis = 0; axis < own; axis++) {
            variables.put(axes.get(axis), 1L << axis);
        }
        for (Fold fold : nest.folds()) {
            if (!axes.contains(fold.axis())) {
                axes.add(fold.axis());
            }
        }
        extents = new double[axes.size()];
        Arrays.setAll(extents, axis -> (double) Math.max(1, binding.extent(axes.get(axis))));
        List<Node> place = new ArrayList<>(stage.place());
        if (stage.scatter() instanceof StageArray.Scatter(int at, InputArray slots, AxisNode _, int _)) {
            place.set(at, slots.at(stage.axes().get(at)));
            place.add(at, Nodes.constant(0));
        }
        store = new Traffic(stage.target(), place, axes, binding);
        ExpectedRuns expected = ExpectedRuns.of(nest, binding, machine);
        int keyed = expected == null ? -1 : axes.indexOf(expected.runs().axis());
        runs = expected != null && expected.worthGrouping() ? expected : null;
        grouped = runs == null ? -1 : keyed;
        ungrouped = runs == null ? keyed : -1;
        Node written = runs == null ? stage.value() : runs.within(stage.value());
        List<Node> value = List.of(inlined.isEmpty() ? written : Inlining.without(written, inlined));
        body = scope(null, 1, (1L << own) - 1, value, Fold.within(value));
        Fold sweep = stage.sweep();
        if (sweep != null) {
            addSweep(sweep);
        }
        outermost = busiest(body);
        hottest = outermost == null ? null : deepest(outermost);
    }

    /** Returns the innermost fold that takes the most steps of this one. */
    static Scope deepest(Scope scope) {
        Scope inner = busiest(scope);
        return inner == null ? scope : deepest(inner);
    }

    /** A scan finishes the stage at each step, a scatter loads and stores a bin, and a ranking takes one point at a time. */
    private void addSweep(Fold sweep) {
        Scope scope = scopeOf(sweep, body);
        if (sweep.role() == Fold.Role.RANKING) {
            untiled = -1;
        } else if (sweep.scatters()) {
            Sweeps.Term term = Sweeps.Term.of(sweep);
            for (Fold inner : term.folds().subList(1, term.folds().size())) {
                scope = scopeOf(inner, scope);
            }
            List<Node> bin = new ArrayList<>(nest.stage().axes());
            bin.replaceAll(axis -> sweep.swept().contains(axis)
                    ? term.indices().get(sweep.swept().indexOf(axis))
                    : axis);
            loads.add(new Traffic(nest.stage(), bin, axes, binding));
            scope.operations()
                    .addAll(Collections.nCopies(
                            2,
                            new Operation(
                                    body.axes(), sweep.carried().getFirst().type(), 0, 0, loads.getLast(), null)));
            untiled |= mask(sweep.from().free());
        } else {
            List<Scope> later = body.inner().stream()
                    .filter(inner -> !sweep.equals(inner.fold())
                            && Objects.requireNonNull(inner.fold()).free().contains(sweep.axis()))
                    .toList();
            scope.inner().addAll(later);
            body.inner()
                    .removeIf(inner -> later.stream().anyMatch(moved -> Objects.equals(moved.fold(), inner.fold())));
            scope.operations().addAll(body.operations());
            scope.operations().add(new Operation(body.axes(), store.array.type().scalarType(), 0, 0, store, null));
            body.operations().clear();
        }
    }

    private static Scope scopeOf(Fold fold, Scope outer) {
        return outer.inner().stream()
                .filter(inner -> fold.equals(inner.fold()))
                .findFirst()
                .orElseThrow();
    }

    /** Returns how many indices of an axis its loops take at a time, in a block of {@code size}: all, or one run. */
    double together(int axis, double size) {
        return runs != null && axis == grouped ? runs.lengthIn(size) : size;
    }

    /** Returns whether it takes dots of bytes in machine code, by one instruction a word that takes no lane, as VNNI's. */
    boolean dotsAtOnce() {
        return dots && machine.emitsCode() && machine.has(Intrinsic.DOT_BYTES) && !machine.multipliesByLane();
    }

    /** Returns the dot that its hottest fold adds in place, if it does. Other dots need registers for partial sums. */
    @Nullable
    AccumulatedDot accumulatedDot() {
        return dots && hottest != null ? AccumulatedDot.of(Objects.requireNonNull(hottest.fold()), machine) : null;
    }

    /** Returns whether its hottest fold carries 64-bit integers, as one does that takes dots of bytes in their fields. */
    boolean sumsLongs() {
        return hottest != null
                && Objects.requireNonNull(hottest.fold()).carried().stream()
                        .anyMatch(value -> value.type() == ScalarType.I64);
    }

    /** Returns whether a block may take part of an axis. One of a recurrence takes all that its steps read of each other. */
    boolean divisible(int axis) {
        return recurrence == null || recurrence.independent().contains(axes.get(axis));
    }

    /** Returns whether it has its place: it is computed whole, or within the steps of a recurrence. */
    boolean placed() {
        StageArray stage = nest.stage();
        // Partial results are made to be shared among workers.
        return binding.definition().isOutput(stage)
                || stage.target() instanceof StateArray
                || recurrence != null
                || stage.sweep() != null
                || stage.parts().size() > 1
                || nest.folds().stream().anyMatch(fold -> fold.role() == Fold.Role.PART);
    }

    /** Returns the bytes that it takes when it is held whole. */
    double bytes() {
        double bytes = 0;
        for (StageArray part : nest.stage().parts()) {
            bytes += part.target().shape().stream()
                    .mapToDouble(axis -> (double) Math.max(1, binding.extent(axis)))
                    .reduce(part.type().bytes(), (a, b) -> a * b);
        }
        return bytes;
    }

    private static @Nullable Scope busiest(Scope scope) {
        Scope busiest = null;
        for (Scope inner : scope.inner()) {
            busiest = busiest == null || operations(inner) > operations(busiest) ? inner : busiest;
        }
        return busiest;
    }

    /** Returns the arithmetic of all a scope's steps, for one output. */
    static double operations(Scope scope) {
        double count = 0;
        for (Operation operation : scope.operations()) {
            count += operation.counts();
        }
        for (Scope inner : scope.inner()) {
            count += operations(inner);
        }
        return count * scope.trips();
    }

    int axisOf(Scope scope) {
        return axes.indexOf(Objects.requireNonNull(scope.fold()).axis());
    }

    private long mask(List<Node> free) {
        long mask = 0;
        for (Node variable : free) {
            mask |= variables.getOrDefault(variable, 0L);
        }
        return mask;
    }

    private Scope scope(@Nullable Fold fold, double trips, long varies, List<Node> roots, List<Fold> folds) {
        Scope scope = new Scope(fold, trips, varies, new ArrayList<>(), new ArrayList<>());
        Set<Node> seen = new HashSet<>();
        for (Node root : roots) {
            visit(root, scope, seen);
        }
        for (Fold inner : folds) {
            long mask = mask(inner.free());
            inner.carried().forEach(carried -> variables.put(carried, mask));
            if (inner.step() > 1 || inner.role() == Fold.Role.PART) {
                variables.merge(inner.axis(), mask(inner.from().free()), (a, b) -> a | b);
            }
            int block = blockAxis(inner);
            double steps =
                    inner.segmented() ? segment(inner) : block >= 0 ? blocks(inner, block) : trips(inner, fold, trips);
            if (inner.role() == Fold.Role.PART && axes.indexOf(inner.axis()) >= own) {
                places.put(inner.axis(), (Node) inner.from().add(inner.axis()));
                extents[axes.indexOf(inner.axis())] = Math.max(1, steps * inner.step());
            }
            scope.inner().add(scope(inner, steps, mask, inner.updates(), inner.nested()));
        }
        return scope;
    }

    /** Returns the length of a fold's segments, which are taken to be equal and to lie one after another. */
    private double segment(Fold fold) {
        untiled |= mask(fold.from().free());
        double count = 1;
        for (Node variable : fold.from().free()) {
            count *= variable instanceof AxisNode axis ? (double) Math.max(1, binding.extent(axis)) : 1;
        }
        int length = (int) Math.max(1, (double) binding.extent(fold.axis()) / count);
        int folded = axes.indexOf(fold.axis());
        if (folded >= own && fold.from().free().getLast() instanceof AxisNode row) {
            places.put(fold.axis(), (Node) row.mul(length).add(fold.axis()));
            extents[folded] = length;
        }
        return Math.ceilDiv(length, fold.step());
    }

    /** Returns the stage's own axis that counts the blocks of its one long fold, where each output folds one block; or else -1. */
    private int blockAxis(Fold fold) {
        if (nest.folds().size() > 1
                || fold.step() > 1
                || fold.role() == Fold.Role.PART
                || axes.indexOf(fold.axis()) < own) {
            return -1;
        }
        double terms = (double) binding.extent(fold.axis());
        double trips = Work.trips(binding, fold);
        for (int axis = 0; axis < own; axis++) {
            // A loaded bound hides how short the blocks are.
            boolean abut = trips >= terms || Math.ceil(terms / trips) == extents[axis];
            if (abut
                    && terms / extents[axis] >= Search.LONG_FOLD
                    && Motion.computesWith(fold.from(), axes.get(axis))
                    && Motion.computesWith(fold.to(), axes.get(axis))) {
                return axis;
            }
        }
        return -1;
    }

    /** Returns the length of a fold's blocks, which are taken to be equal and to lie one after another. */
    private double blocks(Fold fold, int axis) {
        int folded = axes.indexOf(fold.axis());
        int length = (int) Math.ceil(extents[folded] / extents[axis]);
        places.put(fold.axis(), (Node) axes.get(axis).mul(length).add(fold.axis()));
        extents[folded] = length;
        untiled |= 1L << axis;
        return length;
    }

    /** A fold over one block of an outer fold takes, on average, its axis's share for each block. */
    private double trips(Fold fold, @Nullable Fold outer, double outerTrips) {
        double trips = Work.trips(binding, fold);
        boolean block = outer != null && fold.from().free().contains(outer.axis());
        double all = Math.ceil((double) binding.extent(fold.axis()) / fold.step());
        return block && trips * outerTrips > all && trips * (outerTrips - 1) < all
                ? all / outerTrips
                : block && trips >= all ? all / Math.max(1, outerTrips) : trips;
    }

    private void visit(Node node, Scope scope, Set<Node> seen) {
        if (node.structural() || node.form() instanceof Form.Result || !seen.add(node)) {
            return;
        }
        ByteDot bytes = machine.multipliesSignedBytes() ? ByteDot.of(node) : null;
        List<Node> shorts =
                machine.emitsCode() && machine.has(Intrinsic.MULTIPLY_SHORTS) ? ShortProducts.words(node) : List.of();
        if (!shorts.isEmpty()) {
            // Its addition, which is priced apart, mostly runs on another unit.
            scope.operations().add(new Operation(mask(node.free()), node.type(), 0.4, 3, null, null));
            shorts.forEach(word -> visit(word, scope, seen));
            return;
        } else if (bytes != null) {
            int words = bytes.left().size();
            scope.operations().add(new Operation(mask(node.free()), node.type(), cost(bytes), 8.0 * words, null, null));
            dots = true;
            unpacks |= !(bytes.left().getFirst().form() instanceof Form.Load) || !bytes.fitsSigned();
            bytes.operands().forEach(operand -> visit(operand, scope, seen));
            return;
        } else if (node.form() instanceof Form.Load load) {
            scope.operations().add(new Operation(mask(node.free()), node.type(), 0, 0, traffic(load), null));
        } else if (node.form() instanceof Form.Dot dot) {
            scope.operations().add(new Operation(mask(node.free()), node.type(), 0, 8.0 * dot.words(), null, dot));
            dots = true;
            unpacks |= !(dot.unsigned(0).form() instanceof Form.Load) || KnownBits.wordsInShort(dot) == 0;
        } else if (!node.form().operands().isEmpty()) {
            Op op = node.form() instanceof Form.Apply apply ? apply.op() : null;
            double counts = op == Op.FMA ? 2 : 1;
            ScalarType widest = node.type().isWide()
                    ? node.type()
                    : node.form().operands().getFirst().type();
            scope.operations()
                    .add(new Operation(
                            mask(node.free()),
                            widest,
                            op == null ? 1.5 : cost(op, node.isFloat()),
                            counts,
                            null,
                            null));
        }
        for (Node operand : node.form().operands()) {
            visit(operand, scope, seen);
        }
    }

    /** Returns a dot's cost in multiply-adds, on a machine that multiplies signed bytes. */
    private double cost(ByteDot dot) {
        int words = dot.left().size();
        double products = machine.has(Intrinsic.DOT_SIGNED_BYTES)
                ? words
                : 4.0 * (words + Math.ceilDiv(words, dot.productsInShort()));
        return products * (dot.fitsSigned() || machine.has(Intrinsic.DOT_BYTES) ? 1 : 1.5) + (dot.scaled() ? 2 : 1);
    }

    /** Returns an operation's cost in multiply-adds. The simple ones have more units to run on. */
    private static double cost(Op op, boolean floats) {
        return switch (op) {
            case FMA, MUL -> 1;
            case DIV, SQRT, MOD -> 8;
            case MIN, MAX, TO_INT -> floats || op == Op.TO_INT ? 3 : 0.7;
            case FROM_BITS -> 0;
            default -> 0.7;
        };
    }

    private Traffic traffic(Form.Load load) {
        List<Node> index = places.isEmpty() ? load.operands() : new Substitution(places).of(load.operands());
        for (Traffic known : loads) {
            if (known.array.equals(load.array())) {
                known.include(index, binding);
                return known;
            }
        }
        loads.add(new Traffic(load.array(), index, axes, binding));
        loads.getLast().clamped = load.clampAll();
        loads.getLast().single = places.isEmpty();
        return loads.getLast();
    }

    /** Returns the size of the widest value that its outermost fold carries. */
    int accumulatorBytes() {
        return Objects.requireNonNull(Objects.requireNonNull(outermost).fold()).carried().stream()
                .mapToInt(value -> value.type().elementType().bytes())
                .max()
                .orElseThrow();
    }

    /** Returns the number of outputs in a box. */
    double outputs(double[] box) {
        double count = 1;
        for (int axis = 0; axis < own; axis++) {
            count *= box[axis];
        }
        return count;
    }
}
