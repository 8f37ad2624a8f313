package dev.isomer.compiler.lang;

import dev.isomer.compiler.ScalarType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The interval analysis of integer expressions. The launch check runs it on numbers, and {@code computeAt} on symbolic
 * indices. Narrower axes never give a wider result.
 *
 * @param <T> the type of an interval's ends
 */
public abstract class Intervals<T> {
    /** The values from {@code low} to {@code high}, both included. A missing end is unknown. */
    public record Interval<T>(@Nullable T low, @Nullable T high) {
        public static <T> Interval<T> at(T value) {
            return new Interval<>(value, value);
        }
    }

    /** Returns the interval of an axis, a parameter or a constant. */
    protected abstract Interval<T> leaf(Node node);

    protected abstract T number(long value);

    /** Applies index arithmetic exactly. */
    protected abstract T apply(Op op, T a, T b);

    /** Returns whether {@code value >= bound} is certain. */
    protected abstract boolean atLeast(T value, long bound);

    /** Is told the interval of each structural operation, whose result must not overflow. */
    protected void computed(Node node, Interval<T> interval) {}

    /** Returns an interval that holds every value of {@code node}. A structural node has both ends. */
    public final Interval<T> of(Node node) {
        if (!(node.form() instanceof Form.Apply(Op op, List<Node> operands))) {
            return node.structural() ? leaf(node) : new Interval<>(null, null);
        } else if (node.type() != ScalarType.I32 || !op.isIndexArithmetic()) {
            return new Interval<>(null, null);
        }
        Interval<T> a = of(operands.get(0));
        Interval<T> b = of(operands.get(1));
        if (op == Op.MIN || op == Op.MAX) {
            return new Interval<>(pick(op, a.low(), b.low(), op == Op.MAX), pick(op, a.high(), b.high(), op == Op.MIN));
        }
        T a0 = a.low();
        T a1 = a.high();
        T b0 = b.low();
        T b1 = b.high();
        if (!node.structural() || a0 == null || a1 == null || b0 == null || b1 == null) {
            return new Interval<>(null, null);
        }
        Interval<T> result =
                node.free().isEmpty() ? Interval.at(apply(op, a0, b0)) : arithmetic(op, operands, a0, a1, b0, b1);
        computed(node, result);
        return result;
    }

    private @Nullable T pick(Op op, @Nullable T a, @Nullable T b, boolean eitherBounds) {
        if (a != null && b != null) {
            return apply(op, a, b);
        }
        return !eitherBounds ? null : a != null ? a : b;
    }

    private Interval<T> arithmetic(Op op, List<Node> operands, T a0, T a1, T b0, T b1) {
        T zero = number(0);
        boolean fixedLeft = operands.get(0).free().isEmpty();
        boolean fixedRight = operands.get(1).free().isEmpty();
        if (op == Op.ADD || op == Op.SUB) {
            return new Interval<>(apply(op, a0, op == Op.ADD ? b0 : b1), apply(op, a1, op == Op.ADD ? b1 : b0));
        } else if (op == Op.MOD) {
            T high = apply(Op.MAX, zero, apply(Op.SUB, b1, number(1)));
            T low = apply(Op.MIN, zero, apply(Op.ADD, b0, number(1)));
            return new Interval<>(low, atLeast(a0, 0) ? apply(Op.MIN, high, a1) : high);
        } else if (fixedRight && atLeast(b0, 0)) {
            return new Interval<>(apply(op, a0, b0), apply(op, a1, b0));
        } else if (op == Op.MUL && fixedLeft && atLeast(a0, 0)) {
            return new Interval<>(apply(op, a0, b0), apply(op, a0, b1));
        } else if (op == Op.DIV && !fixedRight) {
            // A divisor that may be 0 or either unit gives anything up to the dividend's magnitude.
            T magnitude = apply(Op.MAX, a1, apply(Op.SUB, zero, a0));
            return new Interval<>(atLeast(a0, 0) && atLeast(b0, 0) ? zero : apply(Op.SUB, zero, magnitude), magnitude);
        }
        T low = apply(op, a0, b0);
        T high = low;
        for (T corner : List.of(apply(op, a0, b1), apply(op, a1, b0), apply(op, a1, b1))) {
            low = apply(Op.MIN, low, corner);
            high = apply(Op.MAX, high, corner);
        }
        return new Interval<>(low, high);
    }
}
