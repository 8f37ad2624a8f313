package dev.isomer.compiler.launch;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.ValueRange;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a stage ever uses an element that it reads outside an array. A read is unused outside the range of its
 * fold, and in the branch that a select does not take.
 *
 * <p>It is a branch and bound over the axes: a box of their values is halved until the read is unused or in range in all of
 * it, or until it is one point, which is then the counterexample. Memory safety does not rest on it, since the code clamps
 * every index that needs this proof.
 */
final class IndexProof {
    /** A read under a diagonal takes a few boxes for each row, so this admits some million rows. */
    private static final int MOST_BOXES = 1 << 24;

    private final Binding binding;
    private final StageArray stage;
    private final Node load;
    private final Node index;
    private final long extent;

    /** The nodes that hold the load. */
    private final Set<Node> above = new HashSet<>();

    private int boxes;

    IndexProof(Binding binding, StageArray stage, Node load, int dimension) {
        this.binding = binding;
        this.stage = stage;
        this.load = load;
        this.index = load.form().operands().get(dimension);
        this.extent = binding.extent(((Form.Load) load.form()).array().shape().get(dimension));
        above.add(load);
        for (Node node : stage.nodes()) {
            if (anyAbove(node.form().operands())
                    || (node.form() instanceof Form.Result(Fold fold, int _) && anyAbove(fold.updates()))) {
                above.add(node);
            }
        }
    }

    private boolean anyAbove(List<Node> nodes) {
        for (Node node : nodes) {
            if (above.contains(node)) {
                return true;
            }
        }
        return false;
    }

    /** Returns the index's value outside the array and where it takes that, such as {@code 8 where n = 4}. */
    Optional<String> counterexample() {
        return Optional.ofNullable(search(new Box(Map.of(), new LinkedHashSet<>())));
    }

    private @Nullable String search(Box box) {
        if (++boxes > MOST_BOXES) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the index " + index + " in " + stage + " could not be shown to stay in its array within "
                            + MOST_BOXES + " steps; clampedAt and atOr need no proof");
        }
        Box witness = box.strays(stage.value());
        if (witness == null) {
            return null;
        }
        AxisNode widest = null;
        for (AxisNode axis : box.deciding) {
            widest = box.width(axis) > (widest == null ? 0 : box.width(widest)) ? axis : widest;
        }
        if (widest == null) {
            return witness.describe();
        }
        ValueRange whole = box.range(widest);
        double middle = Math.floor((whole.low() + whole.high()) / 2);
        String found = search(box.with(widest, new ValueRange(whole.low(), middle), new LinkedHashSet<>()));
        return found != null
                ? found
                : search(box.with(widest, new ValueRange(middle + 1, whole.high()), new LinkedHashSet<>()));
    }

    /** A range for each axis. One that is not listed has its whole extent. */
    private final class Box {
        private final Map<AxisNode, ValueRange> axes;

        /** Collects the axes of the index, and of the conditions on the way to it that the box leaves open. */
        private final Set<AxisNode> deciding;

        private final Map<Node, ValueRange> ranges = new HashMap<>();
        private final Map<Node, Long> exact = new HashMap<>();
        private final Set<Node> visited = new HashSet<>();

        Box(Map<AxisNode, ValueRange> axes, Set<AxisNode> deciding) {
            this.axes = axes;
            this.deciding = deciding;
        }

        Box with(AxisNode axis, ValueRange range, Set<AxisNode> collector) {
            Map<AxisNode, ValueRange> narrower = new LinkedHashMap<>(axes);
            narrower.put(axis, range);
            return new Box(narrower, collector);
        }

        double width(AxisNode axis) {
            return range(axis).high() - range(axis).low();
        }

        /** Returns the part of this box in which {@code node} may use the read out of range, or null if there is none. */
        @Nullable
        Box strays(Node node) {
            if (!above.contains(node) || !visited.add(node)) {
                return null;
            } else if (node.equals(load)) {
                ValueRange range = range(index);
                return range.low() >= 0 && range.high() < (double) extent ? null : decidedBy(this, List.of(index));
            }
            return switch (node.form()) {
                case Form.Select select -> strays(select);
                case Form.Result(Fold fold, int _) -> strays(fold);
                default -> strays(node.form().operands());
            };
        }

        private @Nullable Box strays(List<Node> nodes) {
            Box found = null;
            for (int i = 0; found == null && i < nodes.size(); i++) {
                found = strays(nodes.get(i));
            }
            return found;
        }

        private @Nullable Box strays(Form.Select select) {
            List<Node> tested = List.of(select.left(), select.right());
            Box found = strays(tested);
            List<Node> taken = taken(select);
            return found != null ? found : decidedBy(strays(taken), taken.size() > 1 ? tested : List.of());
        }

        private @Nullable Box strays(Fold fold) {
            Box found = strays(fold.entry());
            if (found != null) {
                return found;
            }
            ValueRange from = range(fold.from());
            double start = Math.max(0, from.low());
            double low = Math.max(start, range(fold.axis()).low());
            double high =
                    Math.min(range(fold.to()).high() - 1, range(fold.axis()).high());
            if (from.single()) {
                low = start + Math.ceil((low - start) / fold.step()) * fold.step();
                high = start + Math.floor((high - start) / fold.step()) * fold.step();
            }
            return low > high
                    ? null
                    : decidedBy(
                            with(fold.axis(), new ValueRange(low, high), deciding)
                                    .strays(fold.updates()),
                            List.of(fold.from(), fold.to()));
        }

        private @Nullable Box decidedBy(@Nullable Box found, List<Node> nodes) {
            for (Node node : found == null ? List.<Node>of() : nodes) {
                for (Node variable : node.free()) {
                    if (variable instanceof AxisNode axis) {
                        deciding.add(axis);
                    }
                }
            }
            return found;
        }

        /** Returns the branches that a select may take. */
        private List<Node> taken(Form.Select select) {
            if (select.left().type() == ScalarType.I64 && isFixed(select.left()) && isFixed(select.right())) {
                return List.of(branch(select));
            }
            ValueRange left = range(select.left());
            ValueRange right = range(select.right());
            ScalarType type = select.left().type();
            return !ValueRange.may(select.test(), false, type, left, right)
                    ? List.of(select.then())
                    : ValueRange.may(select.test(), true, type, left, right)
                            ? List.of(select.then(), select.otherwise())
                            : List.of(select.otherwise());
        }

        ValueRange range(Node node) {
            ValueRange range = ranges.get(node);
            if (range == null) {
                range = evaluate(node);
                ranges.put(node, range);
            }
            return range;
        }

        private ValueRange evaluate(Node node) {
            if (node instanceof AxisNode axis) {
                return Objects.requireNonNullElseGet(
                        axes.get(axis), () -> new ValueRange(0, (double) binding.extent(axis) - 1));
            } else if (node instanceof ParamNode param) {
                return ValueRange.of(param.type(), binding.param(param));
            }
            if (node.form().operands().stream().anyMatch(operand -> operand.type() == ScalarType.I64)
                    && isFixed(node)) {
                return ValueRange.of(node.type(), exact(node));
            }
            return switch (node.form()) {
                case Form.Constant(long bits) -> ValueRange.of(node.type(), bits);
                case Form.Apply apply -> {
                    List<ValueRange> operands = new ArrayList<>();
                    apply.operands().forEach(operand -> operands.add(range(operand)));
                    yield ValueRange.apply(
                            apply.op(), apply.operands().getFirst().type(), operands);
                }
                case Form.Select select -> {
                    List<Node> taken = taken(select);
                    ValueRange first = range(taken.getFirst());
                    yield taken.size() == 1 ? first : first.hull(range(taken.getLast()));
                }
                case Form.Dot _, Form.Tuple _, Form.Load _, Form.Result _, Form.Variable _ ->
                    ValueRange.any(node.type());
            };
        }

        /** Returns whether a node has one value in the whole box. No range holds a large i64, so only such a one is known. */
        private boolean isFixed(Node node) {
            return node.knownAtLaunch()
                    && node.free().stream().allMatch(axis -> range(axis).single());
        }

        /** Returns the bits of a node that is {@linkplain #isFixed fixed}. */
        private long exact(Node node) {
            Long bits = exact.get(node);
            if (bits == null) {
                bits = switch (node.form()) {
                    case Form.Constant constant -> constant.bits();
                    case Form.Apply(Op op, List<Node> in) ->
                        op.evaluate(
                                in.getFirst().type(),
                                exact(in.getFirst()),
                                exact(in.get(in.size() / 2)),
                                exact(in.getLast()));
                    case Form.Select select -> exact(branch(select));
                    default ->
                        node instanceof ParamNode param
                                ? binding.param(param)
                                : (long) range(node).low();
                };
                exact.put(node, bits);
            }
            return bits;
        }

        private Node branch(Form.Select select) {
            return select.test().holds(select.left().type(), exact(select.left()), exact(select.right()))
                    ? select.then()
                    : select.otherwise();
        }

        String describe() {
            String place = index.free().stream()
                    .map(axis -> ((AxisNode) axis).name() + " = "
                            + (long) range(axis).low())
                    .collect(Collectors.joining(" and "));
            return (long) range(index).low() + (place.isEmpty() ? "" : " where " + place);
        }
    }
}
