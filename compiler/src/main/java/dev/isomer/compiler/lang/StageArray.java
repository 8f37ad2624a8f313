package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Stage}. */
public final class StageArray extends Array implements Stage {
    /** Axis number {@code position} is written to the slots that {@code slots} lists. */
    public record Scatter(int position, InputArray slots, AxisNode pages, int pageSize) {}

    private final List<AxisNode> axes;
    private final Node value;
    private final @Nullable Scatter scatter;

    /** Shared by the stages that have the same elements, and differ only in how those are computed. */
    private Object identity = new Object();

    /** The slot of a state that it is stored to, if it is that state's initial value or its update. */
    private StateArray.@Nullable Slot slot;

    /** The stages whose values its tuple holds, or none. */
    private List<StageArray> parts = List.of();

    private final @Nullable Fold sweep;

    /** Threads that race to fill this compute the same. */
    private volatile @Nullable List<Node> all;

    private StageArray(
            String name,
            ElementType type,
            List<AxisNode> axes,
            List<Long> strides,
            Node value,
            @Nullable Scatter scatter) {
        super(name, type, shape(axes, scatter), strides);
        this.axes = axes;
        this.value = value;
        this.sweep = Sweeps.of(name, value);
        this.scatter = scatter;
    }

    private static List<AxisNode> shape(List<AxisNode> axes, @Nullable Scatter scatter) {
        List<AxisNode> shape = new ArrayList<>(axes);
        if (scatter != null) {
            shape.set(scatter.position(), scatter.pages());
            shape.add(scatter.position() + 1, AxisNode.constant("slot", scatter.pageSize()));
        }
        return shape;
    }

    /** See {@link Stage#of}. */
    public static StageArray of(String name, List<Axis> axes, Expr value) {
        Set<String> names = new HashSet<>();
        for (Axis axis : axes) {
            Nodes.require(names.add(axis.name()), name + " has two axes named " + axis.name());
        }
        List<AxisNode> nodes = nodes(axes);
        for (Node variable : ((Node) value).free()) {
            Nodes.require(
                    nodes.contains(variable),
                    variable instanceof AxisNode axis
                            ? name + " uses the axis " + axis.name() + ", which is neither one of its own nor folded"
                            : name + " uses a fold's carried value outside that fold");
        }
        return new StageArray(name, value.type().elementType(), nodes, List.of(), (Node) value, null);
    }

    @Override
    public Stage storedAs(ElementType type) {
        Nodes.require(
                type.scalarType() == value.type(),
                name() + " cannot be stored as " + type + ": convert it with " + Nodes.conversion(type.scalarType())
                        + " first");
        return new StageArray(name(), type, axes, strides(), value, scatter);
    }

    @Override
    public Stage strided(long... strides) {
        return new StageArray(name(), type(), axes, checkedStrides(strides), value, scatter);
    }

    @Override
    public Stage scattered(Axis axis, Input slots, Axis pages, int pageSize) {
        InputArray list = (InputArray) slots;
        int position = axes.indexOf((AxisNode) axis);
        Nodes.require(position >= 0, name() + " has no axis " + axis.name() + " to scatter");
        Nodes.require(scatter == null && strides().isEmpty(), name() + " must be scattered once, before strided()");
        Nodes.require(pageSize > 0, "a page of " + name() + " must hold at least one slot, not " + pageSize);
        Nodes.require(
                list.type() == ElementType.I32 && list.shape().equals(List.of(axes.get(position))),
                "the slots of " + name() + " must be an i32 input over " + axis.name());
        return new StageArray(
                name(), type(), axes, List.of(), value, new Scatter(position, list, (AxisNode) pages, pageSize));
    }

    /** Returns this very stage, computed by another expression that gives the same bits. */
    StageArray computedAs(Node same) {
        StageArray other = new StageArray(name(), type(), axes, strides(), same, scatter);
        other.identity = identity;
        other.slot = slot;
        other.parts = parts;
        return other;
    }

    /** Returns a stage that is stored to one slot of a state. */
    static StageArray into(StateArray.Slot slot, String name, List<Axis> axes, Expr value) {
        StageArray stage = Sweeps.hoisted(of(name, axes, value));
        stage.slot = slot;
        return stage;
    }

    /** Returns this very stage, with a tuple for a value that also computes another stage of the same axes. */
    public StageArray computedWith(StageArray other) {
        List<Node> values =
                Stream.concat(other.values().stream(), values().stream()).toList();
        StageArray both = computedAs(new Node(new Form.Tuple(values), value.type()));
        both.parts = Stream.concat(other.parts().stream(), parts().stream()).toList();
        return both;
    }

    /** Returns the stages that computing it stores: itself, and any that it is {@linkplain #computedWith computed with}. */
    public List<StageArray> parts() {
        return parts.isEmpty() ? List.of(this) : parts;
    }

    /** Returns the value of each of its {@link #parts}. */
    public List<Node> values() {
        return parts.isEmpty() ? List.of(value) : value.form().operands();
    }

    /** Returns the array that it is stored to, and that its readers name: itself, or a state. */
    public Array target() {
        return slot == null ? this : slot.state();
    }

    /** Returns where in its {@link #target} an element goes, unless the stage is scattered. */
    public List<Node> place() {
        return slot == null ? List.copyOf(axes) : slot.place();
    }

    /** Returns its scan, scatter or ranking. */
    public @Nullable Fold sweep() {
        return sweep;
    }

    /** Returns the axes that its {@link #sweep} gives all the outputs of. */
    public List<AxisNode> swept() {
        return sweep == null ? List.of() : sweep.swept();
    }

    /** Returns whether it is a scan along this axis. */
    public boolean scans(AxisNode axis) {
        return sweep != null && sweep.role() == Fold.Role.SCAN && sweep.axis().equals(axis);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof StageArray that && identity.equals(that.identity);
    }

    @Override
    public int hashCode() {
        return identity.hashCode();
    }

    /** Returns the axes that the value is a function of. */
    public List<AxisNode> axes() {
        return axes;
    }

    public Node value() {
        return value;
    }

    public @Nullable Scatter scatter() {
        return scatter;
    }

    /** Returns every node of the value, the updates of folds included, each once and after its operands. */
    public List<Node> nodes() {
        List<Node> known = all;
        if (known == null) {
            known = List.copyOf(walk(Set.of()));
            all = known;
        }
        return known;
    }

    /** Returns {@link #nodes()} without those that are reached only through {@code leaves}. */
    public List<Node> nodes(Set<Node> leaves) {
        return leaves.isEmpty() ? nodes() : walk(leaves);
    }

    private List<Node> walk(Set<Node> leaves) {
        List<Node> nodes = new ArrayList<>();
        visit(value, leaves, new HashSet<>(), nodes);
        return nodes;
    }

    private static void visit(Node node, Set<Node> leaves, Set<Node> seen, List<Node> nodes) {
        if (!seen.add(node)) {
            return;
        }
        for (Node operand :
                leaves.contains(node) ? List.<Node>of() : node.form().operands()) {
            visit(operand, leaves, seen, nodes);
        }
        if (node.form() instanceof Form.Result(Fold fold, int _)) {
            for (Node update : fold.updates()) {
                visit(update, leaves, seen, nodes);
            }
        }
        nodes.add(node);
    }
}
