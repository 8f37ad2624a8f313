package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.State;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link State}. Its first dimension has two slots, and each step reads one and writes the other. */
public final class StateArray extends Array implements State {
    /** The state at one moment. The identity of {@code index} tells which, in a load too. */
    public record Slot(StateArray state, Node index) implements Source {
        @Override
        public String name() {
            return state.name();
        }

        @Override
        public ElementType type() {
            return state.type();
        }

        @Override
        public Expr at(Expr... indices) {
            return state.at(withSlot(indices));
        }

        @Override
        public Expr clampedAt(Expr... indices) {
            return state.clampedAt(withSlot(indices));
        }

        @Override
        public Expr atOr(Expr outside, Expr... indices) {
            return state.orOutside(outside, withSlot(indices), 1);
        }

        private Expr[] withSlot(Expr[] indices) {
            int rank = state.shape().size() - 1;
            Nodes.require(
                    indices.length == rank,
                    name() + " has " + rank + " dimensions, but " + indices.length + " indices were given");
            List<Expr> all = new ArrayList<>(List.of(indices));
            all.addFirst(index);
            return all.toArray(Expr[]::new);
        }

        List<Node> place() {
            List<Node> place = new ArrayList<>(state.shape());
            place.set(0, index);
            return place;
        }
    }

    private final AxisNode axis;
    private final StageArray initial;
    private final Slot before;
    private final Slot after;
    private final Slot last;
    private volatile @Nullable StageArray next;

    private StateArray(String name, AxisNode axis, List<AxisNode> shape, Expr start) {
        super(name, start.type().elementType(), shape, List.of());
        this.axis = axis;
        before = new Slot(this, (Node) axis.mod(2));
        after = new Slot(this, (Node) axis.add(1).mod(2));
        last = new Slot(this, (Node) axis.extent().mod(2));
        initial = StageArray.into(
                new Slot(this, Nodes.constant(0)),
                name + "_initial",
                List.copyOf(shape.subList(1, shape.size())),
                start);
    }

    /** See {@link State#of}. */
    public static StateArray of(String name, Axis along, List<Axis> axes, Expr initial) {
        List<AxisNode> shape = nodes(axes);
        Nodes.require(
                !shape.contains((AxisNode) along),
                name + " is carried along " + along.name() + ", so that is not one of its dimensions");
        Nodes.require(
                !((Node) initial).free().contains((AxisNode) along),
                "the initial value of " + name + " cannot depend on " + along.name() + ", the axis of its steps");
        shape.addFirst(AxisNode.constant("slot", 2));
        return new StateArray(name, (AxisNode) along, shape, initial);
    }

    @Override
    public synchronized void update(Expr value) {
        Nodes.require(next == null, "the state " + name() + " already has its update");
        Nodes.requireOneType("the update of " + name(), initial.value(), value);
        List<Axis> axes = new ArrayList<>(shape());
        axes.set(0, axis);
        next = StageArray.into(after, name() + "_next", axes, value);
    }

    @Override
    public Source before() {
        return before;
    }

    @Override
    public Source after() {
        return updated(after);
    }

    @Override
    public Source last() {
        return updated(last);
    }

    /** Nothing that an update is made from can then depend on it. */
    private Slot updated(Slot slot) {
        Nodes.require(next != null, "the state " + name() + " has no update yet, so only before() can be read");
        return slot;
    }

    /** Returns the axis of the steps. */
    public AxisNode axis() {
        return axis;
    }

    public StageArray initial() {
        return initial;
    }

    public StageArray next() {
        StageArray known = next;
        if (known == null) {
            throw new IsomerException(Reason.INVALID_INPUT, "the state " + name() + " is read, but has no update");
        }
        return known;
    }

    /** Returns whether a load of this state needs the present step's update. */
    public boolean followsUpdate(Form.Load load) {
        return !load.operands().getFirst().equals(before.index());
    }

    /** Returns whether a load of this state is made after the last step. */
    public boolean isLast(Form.Load load) {
        return load.operands().getFirst().equals(last.index());
    }
}
