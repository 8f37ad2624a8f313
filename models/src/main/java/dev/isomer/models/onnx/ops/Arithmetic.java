package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INTEGER;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Elementwise arithmetic and elementary functions. */
final class Arithmetic {
    /** The bits of an exponent that is applied by squaring. */
    private static final int EXPONENT_BITS = 5;

    /** One of the library's ops on two tensors. */
    interface BinaryOp {
        Tensor apply(Ops ops, Tensor a, Tensor b);
    }

    private Arithmetic() {}

    static void define(Operators table) {
        chain(table, "Add", 6, Ops::add, Dim::plus).takes(NUMBER, LIKE_FIRST);
        chain(table, "Sub", 6, Ops::subtract, Dim::minus).takes(NUMBER, LIKE_FIRST);
        chain(table, "Mul", 6, Ops::multiply, Dim::times).takes(NUMBER, LIKE_FIRST);
        chain(table, "Min", 6, Ops::minimum, Dim::min).takes(NUMBER, LIKE_FIRST.repeated());
        chain(table, "Max", 6, Ops::maximum, Dim::max).takes(NUMBER, LIKE_FIRST.repeated());
        table.add("Sum", 6, node -> chain(node, Ops::add)).takes(FLOAT, LIKE_FIRST.repeated());
        table.add("Mean", 6, node -> node.map(chain(node, Ops::add), sum -> sum.div((float) node.count())))
                .takes(FLOAT, LIKE_FIRST.repeated());
        table.add("Div", 6, Arithmetic::divide).takes(NUMBER, LIKE_FIRST).onSizes(x -> natural(x, Dim::div));
        table.add("Mod", 10, Arithmetic::mod)
                .takes(INTEGER, LIKE_FIRST)
                .attributes("fmod")
                .onSizes(x -> natural(x, (a, b) -> a.minus(a.div(b).times(b))));
        table.add("Pow", 7, Arithmetic::pow).takes(NUMBER, NUMBER);
        table.add("Clip", 6, Arithmetic::clip)
                .takes(NUMBER, LIKE_FIRST.optional(), LIKE_FIRST.optional())
                .attributes("min", "max");
        unary(table, "Neg", 6, Ops::negative)
                .takes(NUMBER)
                .onSizes(x -> x.getFirst().times(-1));
        unary(table, "Abs", 6, Ops::abs).takes(NUMBER);
        unary(table, "Sign", 9, Ops::sign).takes(NUMBER);
        unary(table, "Reciprocal", 6, Ops::reciprocal);
        unary(table, "Sqrt", 6, Ops::sqrt);
        unary(table, "Exp", 6, Ops::exp);
        unary(table, "Log", 6, Ops::log);
        unary(table, "Tanh", 6, Ops::tanh);
        unary(table, "Erf", 9, Ops::erf);
        unary(table, "Round", 11, Ops::round);
        unary(table, "Floor", 6, Ops::floor);
        unary(table, "Ceil", 6, Ops::ceil);
        table.add("Sin", 7, node -> node.ops().sin(angles(node))).takes(FLOAT);
        table.add("Cos", 7, node -> node.ops().cos(angles(node))).takes(FLOAT);
        table.add("Tan", 7, node -> node.ops().tan(angles(node))).takes(FLOAT);
        cast(table, "Cast", 6, node -> node.type("to")).takes(ANY.onlyMoved()).attributes("to");
        cast(table, "CastLike", 15, node -> node.type(1)).takes(ANY.onlyMoved(), ANY.unread());
    }

    /** Adds a function of one input, which takes floats unless the caller says otherwise. */
    static Operator unary(Operators table, String name, int since, BiFunction<Ops, Tensor, Tensor> op) {
        return table.add(name, since, node -> op.apply(node.ops(), node.input(0)))
                .takes(FLOAT);
    }

    private static Operator chain(Operators table, String name, int since, BinaryOp op, BinaryOperator<Dim> onSizes) {
        return table.add(name, since, node -> chain(node, op))
                .onSizes(sizes -> sizes.stream().reduce(onSizes).orElseThrow());
    }

    static Tensor chain(OnnxNode node, BinaryOp op) {
        return node.inputs().stream()
                .reduce((a, b) -> op.apply(node.ops(), a, b))
                .orElseThrow();
    }

    /** Divides sizes, where every way of rounding agrees. */
    private static @Nullable Dim natural(List<Dim> x, BinaryOperator<Dim> division) {
        return Dim.of(0).isAtMost(x.get(0)) && Dim.of(1).isAtMost(x.get(1)) ? division.apply(x.get(0), x.get(1)) : null;
    }

    private static Tensor divisor(OnnxNode node) {
        return node.checked(node.input(1), b -> b.ne(0), "an integer is divided by 0");
    }

    /** Rounds towards zero. */
    private static Expr quotient(Expr a, Expr b) {
        return a.div(b).add(a.mod(b).ne(0).and(a.xor(b).lt(0)).to(a.type()));
    }

    private static Tensor divide(OnnxNode node) {
        return node.type(0).isFloat()
                ? chain(node, Ops::divide)
                : node.map(node.input(0), divisor(node), Arithmetic::quotient);
    }

    private static Tensor mod(OnnxNode node) {
        return node.flag("fmod", false)
                ? node.map(
                        node.input(0),
                        divisor(node),
                        (a, b) -> a.sub(quotient(a, b).mul(b)))
                : node.ops().remainder(node.input(0), divisor(node));
    }

    private static Tensor angles(OnnxNode node) {
        UnaryOperator<Expr> beyond =
                x -> x.abs().gt(Functions.LARGEST_ANGLE).and(x.abs().le(Float.MAX_VALUE));
        return node.checked(
                node.input(0), x -> beyond.apply(x).eq(0), "an angle is beyond 2^20, the largest that is supported");
    }

    private static Tensor clip(OnnxNode node) {
        node.require(
                node.type(0).isFloat() || !(node.has("min") || node.has("max")),
                "its bounds are floats, and its input is not");
        return node.ops()
                .clip(
                        node.input(0),
                        bound(node, 1, node.real("min", Float.NEGATIVE_INFINITY)),
                        bound(node, 2, node.real("max", Float.POSITIVE_INFINITY)));
    }

    private static Tensor bound(OnnxNode node, int input, float otherwise) {
        return node.has(input)
                ? node.single(input)
                : node.convert(
                        scalar(otherwise), node.input(0).type().scalarType().elementType());
    }

    static Tensor scalar(float value) {
        return Tensor.copyOf(new float[] {value});
    }

    private static Tensor pow(OnnxNode node) {
        Ops ops = node.ops();
        Tensor x = node.input(0);
        if (!node.type(0).isFloat()) {
            ElementType wide = node.type(1).isFloat() ? ElementType.F64 : ElementType.I64;
            return ops.power(node.convert(x, wide), node.convert(node.input(1), wide));
        }
        boolean fixed = node.value(1).known()
                && node.input(1).size() == 1
                && node.input(1).rank() <= x.rank();
        double exponent = fixed ? node.value(1).number() : Double.NaN;
        return exponent == 2
                ? ops.multiply(x, x)
                : exponent == 3
                        ? node.map(x, v -> v.mul(v).mul(v))
                        : node.map(x, node.input(1), (v, y) -> power(v, y.toFloat()));
    }

    /** Returns a power with C's special cases. {@link Ops#power} is closer, but stored results have the bits of this one. */
    private static Expr power(Expr x, Expr y) {
        Expr whole = y.round().eq(y);
        Expr odd = whole.and(y.mul(0.5f).round().ne(y.mul(0.5f)));
        Expr magnitude =
                select(x.abs().eq(1).and(y.eq(y).or(x.eq(1))), 1, Functions.exp(y.mul(Functions.log(x.abs()))));
        Expr signed = select(odd.and(x.toBits().lt(0)), magnitude.neg(), magnitude);
        Expr complex = x.lt(0).and(x.ge(-Float.MAX_VALUE)).and(whole.eq(0));
        Expr product = Expr.of(1f);
        Expr square = select(y.lt(0), product.div(x), x);
        for (int bit = 0; bit < EXPONENT_BITS; bit++) {
            product = select(y.abs().toInt().and(1 << bit), product.mul(square), product);
            square = square.mul(square);
        }
        return select(whole.and(y.abs().lt(1 << EXPONENT_BITS)), product, select(complex, Expr.of(Float.NaN), signed));
    }

    private static Operator cast(Operators table, String name, int since, Function<OnnxNode, DataType> type) {
        return table.add(name, since, node -> cast(node, type.apply(node)))
                .gives(type)
                .attributes("saturate", "round_mode")
                .onSizes(List::getFirst);
    }

    private static Tensor cast(OnnxNode node, DataType to) {
        Tensor x = node.input(0);
        if (to == node.type(0)) {
            return x;
        } else if (to == DataType.BOOL) {
            return node.map(x, v -> v.ne(0));
        } else if (to == DataType.INT64 && x.type().isFloat()) {
            // ONNX gives an infinity no integer. MPNet casts the logarithm of 0, and then discards the result.
            return node.map(x, v -> select(v.abs().le(Float.MAX_VALUE), v, 0).toLong());
        } else if (!to.isFloat() || node.ops() instanceof Context) {
            return node.convert(x, StorageTypes.of(to));
        }
        // A node of its own keeps a pattern from being matched across the cast.
        Tensor wide = node.map(x, Expr::toFloat);
        Tensor rounded = node.convert(wide, StorageTypes.of(to));
        return node.give(0, new OnnxValue(to, rounded, false, List.of(), to == DataType.FLOAT16 ? wide : null, null));
    }
}
