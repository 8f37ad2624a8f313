package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;

/** What a {@link Reduce} makes of the elements along one axis. */
sealed interface Reducer {
    /** Returns the name of the op. */
    String op();

    /** Returns the type of its value, or refuses a tensor of which it would take so many terms. */
    ScalarType result(TensorType x, Size terms);

    /** Returns the reduction of an element that was loaded from {@code stored}. */
    Expr over(Axis axis, Expr element, ElementType stored);

    /** A user's function. */
    record UserFold(String op, BiFunction<Axis, Expr, Expr> fold) implements Reducer {
        @Override
        public ScalarType result(TensorType x, Size terms) {
            Axis axis = Axis.dynamic("k");
            Input input = Input.of("x", x.element(), List.of(axis));
            Definition equation = (Definition) Algorithm.of(op, List.of(), fold.apply(axis, input.at(axis)));
            if (!equation.inputs().equals(List.of(input))
                    || !equation.params().stream().allMatch(ParamNode::inferred)) {
                throw invalid(
                        op
                                + " must use its element, and besides only its axis and constants: apply an Algorithm for anything else");
            }
            return equation.outputs().getFirst().type().scalarType();
        }

        @Override
        public Expr over(Axis axis, Expr element, ElementType stored) {
            return fold.apply(axis, element);
        }
    }

    /** Those of the library. */
    enum Statistic implements Reducer {
        SUM,
        MEAN,
        PROD,
        MAX,
        MIN,
        ARGMAX,
        ARGMIN;

        @Override
        public String op() {
            return name().toLowerCase(Locale.ROOT);
        }

        boolean searches() {
            return this == ARGMAX || this == ARGMIN;
        }

        @Override
        public ScalarType result(TensorType x, Size terms) {
            if (this == MEAN && !x.isFloat()) {
                throw invalid("mean takes a float tensor, not " + x + ": convert it first");
            } else if (searches() && terms.isEqualTo(Size.ZERO)) {
                throw invalid(op() + " searches an axis of " + x + " that has no elements");
            }
            return searches() ? ScalarType.I32 : x.element().scalarType();
        }

        @Override
        public Expr over(Axis axis, Expr element, ElementType stored) {
            Number none = identity(stored);
            Expr start =
                    (stored.isFloat() ? Expr.of(none.doubleValue()) : Expr.ofLong(none.longValue())).to(element.type());
            return switch (this) {
                case SUM -> Reductions.sum(axis, element);
                case MEAN -> Reductions.sum(axis, element).div(axis.extent().to(element.type()));
                case PROD -> Range.of(axis).fold(start, product -> product.mul(element));
                case MAX -> Range.of(axis).fold(start, most -> most.max(element));
                case MIN -> Range.of(axis).fold(start, least -> least.min(element));
                case ARGMAX -> Reductions.argmax(axis, element);
                case ARGMIN -> Reductions.argmin(axis, element);
            };
        }

        /** Returns what its fold starts from. */
        Number identity(ElementType type) {
            if (this != MAX && this != MIN) {
                return this == PROD ? 1 : 0;
            } else if (type.isFloat()) {
                return this == MAX ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
            }
            int bits = type.bytes() * Byte.SIZE;
            long least = type == ElementType.U8 || type == ElementType.U16 ? 0 : -1L << (bits - 1);
            return this == MAX ? least : least + (-1L >>> (Long.SIZE - bits));
        }
    }
}
