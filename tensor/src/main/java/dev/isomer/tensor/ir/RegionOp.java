package dev.isomer.tensor.ir;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An op whose work is other graphs, its <em>bodies</em>. A body is closed: its inputs are its {@link #arguments} and then the outer
 * values that it uses, and its states are the outer states that it uses. The node's inputs are the op's own {@link #operands}, and then
 * for each body in turn those outer values and states.
 */
public sealed interface RegionOp extends TensorOp {
    List<IrGraph> bodies();

    /** Returns the op with other bodies, which have the same inputs, states and outputs. */
    RegionOp with(List<IrGraph> changed);

    /** Returns how many of the node's inputs are the op's own. */
    int operands();

    /** Returns how many of each body's inputs the op gives it. */
    int arguments();

    /** Returns the inputs and then the states of a body. */
    static List<GraphValue> parameters(IrGraph body) {
        return Stream.concat(body.inputs().values().stream(), body.states().values().stream())
                .toList();
    }

    /** Returns those of the node's inputs that one body uses from outside. */
    default <T> List<T> captures(int body, List<T> inputs) {
        return inputs.subList(capturesBefore(body), capturesBefore(body + 1));
    }

    private int capturesBefore(int body) {
        return operands()
                + bodies().stream()
                        .limit(body)
                        .mapToInt(each -> parameters(each).size() - arguments())
                        .sum();
    }

    /** Returns every state of each body that writes any. */
    @Override
    default List<Integer> writes() {
        List<Integer> positions = new ArrayList<>();
        for (int i = 0; i < bodies().size(); i++) {
            IrGraph body = bodies().get(i);
            if (body.nodes().stream().anyMatch(GraphNode::writesState)) {
                int end = capturesBefore(i + 1);
                IntStream.range(end - body.states().size(), end).forEach(positions::add);
            }
        }
        return positions;
    }

    @Override
    default List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
        throw new IllegalStateException("the bodies of " + name() + " are lowered with their graph");
    }

    private static List<TensorType> outputs(IrGraph body) {
        return body.outputs().values().stream().map(GraphValue::signature).toList();
    }

    private static boolean same(List<TensorType> a, List<TensorType> b) {
        boolean same = a.size() == b.size();
        for (int i = 0; same && i < a.size(); i++) {
            same = a.get(i).element() == b.get(i).element()
                    && Shapes.equal(a.get(i).shape(), b.get(i).shape());
        }
        return same;
    }

    private static void requireScalar(String role, TensorType type) {
        if (type.isFloat() || !type.count().isEqualTo(Size.ONE)) {
            throw invalid(role + " must be one integer, not " + type);
        }
    }

    /** Runs its first body if its operand is not 0, and else its second. */
    record Conditional(List<IrGraph> bodies) implements RegionOp {
        @Override
        public String name() {
            return "conditional";
        }

        @Override
        public RegionOp with(List<IrGraph> changed) {
            return new Conditional(changed);
        }

        @Override
        public int operands() {
            return 1;
        }

        @Override
        public int arguments() {
            return 0;
        }

        @Override
        public List<TensorType> results(List<TensorType> inputs) {
            requireScalar("the predicate of a conditional", inputs.getFirst());
            List<TensorType> then = outputs(bodies.getFirst());
            List<TensorType> otherwise = outputs(bodies.getLast());
            if (!same(then, otherwise)) {
                throw invalid("the branches of a conditional must give the same types and shapes, but give " + then
                        + " and " + otherwise);
            }
            return then;
        }
    }

    /**
     * Runs its last body again and again, on the number of the trip and on what the trip before gave. Its operands are the first such
     * values, and then the most trips unless it has those as a size.
     *
     * @param bodies before the last, any condition that each trip must meet, which has the same arguments
     */
    record ForLoop(@Nullable Size trips, int carried, List<IrGraph> bodies) implements RegionOp {
        /** The type of a trip's number. */
        public static final TensorType INDEX = TensorType.of(ElementType.I32);

        @Override
        public String name() {
            return "loop";
        }

        @Override
        public RegionOp with(List<IrGraph> changed) {
            return new ForLoop(trips, carried, changed);
        }

        @Override
        public int operands() {
            return carried + (trips == null ? 1 : 0);
        }

        @Override
        public int arguments() {
            return 1 + carried;
        }

        @Override
        public List<TensorType> results(List<TensorType> inputs) {
            if (trips == null) {
                requireScalar("the trip count of a loop", inputs.get(carried));
            }
            if (bodies.size() > 1) {
                requireScalar(
                        "the condition of a loop", outputs(bodies.getFirst()).getFirst());
            }
            List<TensorType> initial = inputs.subList(0, carried);
            if (!same(initial, outputs(bodies.getLast()))) {
                throw invalid("a loop carries " + initial + ", but its body gives " + outputs(bodies.getLast()));
            }
            return initial;
        }

        @Override
        public String attributes() {
            return trips == null ? "" : trips.formula() + " trips";
        }
    }
}
