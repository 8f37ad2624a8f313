package dev.isomer.compiler.lower;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Inlining;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Finds simpler forms of a stage for the register tiles that lie away from its borders. There a clamp does nothing, a
 * periodic index does not wrap and a test for the edge has one answer, so loads are plain vectors.
 */
final class Borders {
    /** A stage with some of its nodes replaced, which changes no result in a tile where {@code slack} is at least 0. */
    record Variant(Nest nest, Index slack) {}

    /** The value of every parameter at the point that is taken as typical of the interior. */
    private static final long LARGE = 1 << 24;

    /** A shorter period leaves no room for an interior. */
    private static final long SHORTEST_PERIOD = 32;

    private final Unit unit;
    private final Nest nest;
    private final AxisNode along;
    private final Intervals<Index> intervals;
    private final Map<Node, Node> simpler;
    private final Set<Node> seen = new HashSet<>();

    /** What must not be negative. None is certain to be at least another. */
    private final List<Index> margins = new ArrayList<>();

    private Borders(Unit unit, Nest nest, AxisNode along, Map<Node, Box> tile) {
        this.unit = unit;
        this.nest = nest;
        this.along = along;
        Map<Node, Box> axes = new HashMap<>(tile);
        for (Fold fold : nest.folds()) {
            axes.put(fold.axis(), new Box(Index.ZERO, unit.memory().extent(fold.axis())));
        }
        this.intervals = Regions.intervals(unit, axes);
        this.simpler = new HashMap<>(nest.packed());
    }

    /**
     * Returns the variants to try in turn, before the stage as it is written.
     *
     * @param along the axis of the vectors
     * @param tile the indices of each of the stage's axes
     * @param inner whether the tile may lie in the interior
     */
    static List<Variant> of(Unit unit, Nest nest, AxisNode along, Map<Node, Box> tile, boolean inner) {
        List<Variant> variants = new ArrayList<>();
        if (inner) {
            Borders interior = new Borders(unit, nest, along, tile);
            interior.visit(nest.stage().value(), interior::inside);
            interior.addTo(variants);
        }
        Borders seam = new Borders(unit, nest, along, tile);
        seam.visit(nest.stage().value(), seam::acrossSeam);
        seam.addTo(variants);
        return variants;
    }

    private void addTo(List<Variant> variants) {
        if (simpler.size() > nest.packed().size()) {
            variants.add(new Variant(
                    nest.reading(simpler), margins.stream().reduce(Index::min).orElse(Index.ZERO)));
        }
    }

    /** Applies a rule to each node that has a variable, after its operands. */
    private void visit(Node node, UnaryOperator<Node> rule) {
        if (node.free().isEmpty() || nest.packed().containsKey(node) || !seen.add(node)) {
            return;
        }
        Node inlined = node.form() instanceof Form.Load load ? inlined(load) : null;
        if (inlined != null) {
            int before = simpler.size();
            visit(inlined, rule);
            if (simpler.size() > before) {
                simpler.put(node, simplest(inlined));
            }
            return;
        }
        node.form().operands().forEach(operand -> visit(operand, rule));
        if (node.form() instanceof Form.Result(Fold fold, int _)) {
            fold.updates().forEach(update -> visit(update, rule));
        }
        Node replacement = rule.apply(node);
        if (!replacement.equals(node)) {
            simpler.put(node, replacement);
        }
    }

    private Node simplest(Node node) {
        return simpler.getOrDefault(node, node);
    }

    /** Returns what a load of a stage that the tile evaluates stands for. Guarded indices are known by node, so none may be copied. */
    private @Nullable Node inlined(Form.Load load) {
        Nest producer = unit.forwarded().get(load.array());
        if (producer == null
                || !producer.stage().value().isFloat()
                || !producer.packed().isEmpty()
                || !unit.schedule().guarded().isEmpty()
                || load.operands().stream()
                        .anyMatch(index -> !index.structural()
                                || index.depth() + producer.stage().value().depth() > Node.MAX_DEPTH / 2)) {
            return null;
        }
        List<Node> index = new ArrayList<>();
        for (int d = 0; d < load.operands().size(); d++) {
            index.add(load.clampAll() ? clamped(load, d) : load.operands().get(d));
        }
        return Inlining.at(producer.stage(), producer.stage().value(), index);
    }

    private static Node last(Form.Load load, int dimension) {
        return (Node) load.array().shape().get(dimension).extent().sub(1);
    }

    private static Node clamped(Form.Load load, int dimension) {
        return (Node) load.operands().get(dimension).min(last(load, dimension)).max(Expr.of(0));
    }

    /** Returns a node as it is in the interior. */
    private Node inside(Node node) {
        if (node.form() instanceof Form.Load load) {
            return unclamped(node, load);
        } else if (node.form() instanceof Form.Select select) {
            Boolean holds = decide(select);
            Node taken = holds == null ? node : simplest(holds ? select.then() : select.otherwise());
            // In an index, lowering would take arithmetic that the select hid from the launch check not to overflow.
            boolean hidden = !taken.isFloat() && taken.form() instanceof Form.Apply;
            return hidden && !(taken.structural() && exact(taken)) ? node : taken;
        }
        if (!(node.structural() && node.form() instanceof Form.Apply(Op op, List<Node> operands))) {
            return node;
        }
        if (op == Op.MOD) {
            Node straight = unwrapped(node);
            Node period = operands.getLast();
            return straight != null && assumeWithin(straight, Nodes.constant(0), (Node) period.sub(1))
                    ? straight
                    : node;
        } else if ((op == Op.MIN || op == Op.MAX) && moves(operands.getFirst()) != moves(operands.getLast())) {
            Node moving = simplest(moves(operands.getFirst()) ? operands.getFirst() : operands.getLast());
            Node limit = moves(operands.getFirst()) ? operands.getLast() : operands.getFirst();
            return (op == Op.MIN ? assume(moving, limit, 0) : assume(limit, moving, 0)) ? moving : node;
        }
        return node;
    }

    private boolean moves(Node node) {
        return node.free().contains(along);
    }

    private Node unclamped(Node node, Form.Load load) {
        List<Node> index = new ArrayList<>();
        boolean gains = false;
        for (int d = 0; d < load.operands().size(); d++) {
            Node own = load.operands().get(d);
            if (!load.clamps(d, unit.schedule().guarded()) || !own.structural()) {
                index.add(own);
            } else if (assumeWithin(simplest(own), Nodes.constant(0), last(load, d))) {
                // A new node is not among the guarded ones.
                index.add((Node) own.add(0));
                gains = true;
            } else {
                index.add(clamped(load, d));
            }
        }
        return gains ? load.array().at(index.toArray(Expr[]::new)) : node;
    }

    /** Returns the answer of a test of indices in the interior, or null if it has none. */
    private @Nullable Boolean decide(Form.Select select) {
        Node left = simplest(select.left());
        Node right = simplest(select.right());
        if (!left.structural() || !right.structural()) {
            return null;
        } else if (left.equals(right)) {
            return holds(select.test(), 0);
        } else if (select.test() == Comparison.EQ && isClampOf(select.right(), select.left())) {
            // The test of atOr, along any axis.
            Node last = select.right()
                    .form()
                    .operands()
                    .getFirst()
                    .form()
                    .operands()
                    .getLast();
            return assumeWithin(left, select.right().form().operands().getLast(), last) ? true : null;
        } else if (moves(left) == moves(right)
                || !(moves(left) ? right : left).free().isEmpty()
                || !monotonic(moves(left) ? left : right)) {
            return null;
        }
        int sign = Long.compare(typical(left), typical(right));
        boolean answer = holds(select.test(), sign);
        long gap = holds(select.test(), 0) == answer ? 0 : 1;
        boolean settled = sign != 0 && (sign < 0 ? assume(left, right, gap) : assume(right, left, gap));
        return settled ? answer : null;
    }

    private static boolean isClampOf(Node clamp, Node index) {
        return clamp.form() instanceof Form.Apply outer
                && outer.op() == Op.MAX
                && outer.operands().getFirst().form() instanceof Form.Apply inner
                && inner.op() == Op.MIN
                && inner.operands().getFirst().equals(index);
    }

    private static boolean holds(Comparison test, int sign) {
        return test.holds(ScalarType.I32, sign, 0);
    }

    /** Returns whether an index takes no remainder, so that a test of it changes its answer at few places. */
    private boolean monotonic(Node node) {
        return !(moves(node) && node.form() instanceof Form.Apply(Op op, List<Node> operands))
                || (op != Op.MOD && operands.stream().allMatch(this::monotonic));
    }

    /** Returns a structural node's value in the middle of every axis. */
    private static long typical(Node node) {
        return switch (node.form()) {
            case Form.Constant constant -> constant.bits();
            case Form.Apply(Op op, List<Node> operands) ->
                op.onIndices(typical(operands.getFirst()), typical(operands.getLast()));
            default -> node instanceof AxisNode axis ? typical(axis.extent()) / 2 : LARGE;
        };
    }

    /** Returns a periodic index less the periods that it typically loses, or null if the node is no such index. */
    private @Nullable Node unwrapped(Node node) {
        if (!(node.structural() && node.form() instanceof Form.Apply(Op op, List<Node> operands))
                || op != Op.MOD
                || !node.fitsIndex()
                || !moves(node)
                || !operands.getLast().free().isEmpty()) {
            return null;
        }
        Node period = operands.getLast();
        long length = typical(period);
        // A constant period that the axis runs through again and again is a layout, such as a panel's, and no border.
        boolean layout = period.form() instanceof Form.Constant
                && (typical(along.extent()) > length || operands.getFirst().equals(along));
        if (length < SHORTEST_PERIOD || layout) {
            return null;
        }
        Node dividend = simplest(operands.getFirst());
        int turns = (int) Math.floorDiv(typical(dividend), length);
        return turns == 0 ? dividend : (Node) dividend.sub(period.mul(turns));
    }

    /** Returns a periodic load as a choice of three clamped ones, which costs far less than a division in each lane. */
    private Node acrossSeam(Node node) {
        if (!(node.form() instanceof Form.Load load)) {
            return node;
        }
        for (int d = 0; d < load.operands().size(); d++) {
            Node straight = unwrapped(load.operands().get(d));
            if (straight == null) {
                continue;
            }
            Node period = load.operands().get(d).form().operands().getLast();
            if (assumeWithin(straight, (Node) Expr.of(0).sub(period), (Node)
                            period.mul(2).sub(1))
                    && assume(Nodes.constant(1), period, 0)
                    && exact((Node) straight.add(period))
                    && exact((Node) straight.sub(period))) {
                return (Node) Expr.select(
                        straight.lt(Expr.of(0)),
                        moved(load, d, straight.add(period)),
                        Expr.select(
                                straight.lt(period), moved(load, d, straight), moved(load, d, straight.sub(period))));
            }
        }
        return node;
    }

    private static Node moved(Form.Load load, int dimension, Expr to) {
        Expr[] index = load.operands().toArray(Expr[]::new);
        index[dimension] = to;
        return load.array().clampedAt(index);
    }

    private boolean assumeWithin(Node index, Node first, Node last) {
        return assume(first, index, 0) && assume(index, last, 0);
    }

    /** Asks of the tile that {@code less + gap <= more}. Returns false where that cannot be tested, or never holds. */
    private boolean assume(Node less, Node more, long gap) {
        if (!exact(less) || !exact(more)) {
            return false;
        }
        Index margin = low(more).minus(high(less)).plus(-gap);
        if (Bounds.high(margin) < 0) {
            return false;
        }
        require(margin);
        return true;
    }

    /** Asks that no part of a structural node overflows 32 bits, so that its interval holds its values. */
    private boolean exact(Node node) {
        if (!node.fitsIndex() || node.depth() > Node.MAX_DEPTH / 2) {
            return false;
        }
        if (!(node.form() instanceof Form.Apply(Op op, List<Node> operands))) {
            return true;
        }
        if (!operands.stream().allMatch(this::exact)) {
            return false;
        }
        double left = magnitude(operands.getFirst());
        double right = magnitude(operands.getLast());
        if ((op == Op.MUL ? left * right : left + right) >= (double) Index.FAR / 4) {
            return false;
        }
        require(low(node).minus(Index.of(Integer.MIN_VALUE)));
        require(Index.of(Integer.MAX_VALUE).minus(high(node)));
        return true;
    }

    private double magnitude(Node node) {
        return (double) Math.max(Math.abs(low(node).low()), Math.abs(high(node).high()));
    }

    private Index low(Node node) {
        return Objects.requireNonNull(intervals.of(node).low());
    }

    private Index high(Node node) {
        return Objects.requireNonNull(intervals.of(node).high());
    }

    private void require(Index margin) {
        if (!Bounds.atMost(Index.ZERO, margin) && margins.stream().noneMatch(known -> Bounds.atMost(known, margin))) {
            margins.removeIf(known -> Bounds.atMost(margin, known));
            margins.add(margin);
        }
    }
}
