package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Elementwise arithmetic. */
final class Arithmetic extends OnnxNode {
    /** The bits of an exponent that is applied by squaring. */
    private static final int EXPONENT_BITS = 5;

    Arithmetic(OnnxNode node) {
        super(node);
    }

    static void define(Section<Arithmetic> table) {
        InputRule more = LIKE_FIRST.repeated();
        InputRule bound = LIKE_FIRST.optional();
        binary(table, "Add", Ops::add, Dim::plus);
        binary(table, "Sub", Ops::subtract, Dim::minus);
        binary(table, "Mul", Ops::multiply, Dim::times);
        binary(table, "Min", Ops::minimum, Dim::min).takes(ANY_NUMBER, more);
        binary(table, "Max", Ops::maximum, Dim::max).takes(ANY_NUMBER, more);
        table.add("Sum", 6, node -> node.fold(Ops::add)).takes(ANY_FLOAT, more);
        table.add("Mean", 6, node -> node.ops.divide(node.fold(Ops::add), node.literal(node.values.size())))
                .takes(ANY_FLOAT, more);
        table.add("Div", 6, Arithmetic::divide).takes(ANY_NUMBER, LIKE_FIRST).onSizes(x -> natural(x, Dim::div));
        table.add("Mod", 10, Arithmetic::mod)
                .takes(ANY_NUMBER, LIKE_FIRST)
                .reads("fmod")
                .onSizes(x -> natural(x, (a, b) -> a.minus(a.div(b).times(b))));
        table.add("Pow", 7, Arithmetic::pow).takes(NUMBER, ANY_NUMBER);
        table.add("Clip", 6, Arithmetic::clip).takes(ANY_NUMBER, bound, bound).reads("min", "max");
        table.unary("Neg", 6, Ops::negative).takes(NUMBER).onSizes(x -> ZERO.minus(x.getFirst()));
        table.add("Abs", 6, node -> node.type(0).isWideUnsigned() ? node.input(0) : node.ops.abs(node.input(0)))
                .takes(ANY_NUMBER);
        table.add("Sign", 9, Arithmetic::sign).takes(ANY_NUMBER);
        table.unary("Round", 11, Ops::round).takes(ANY_FLOAT);
        table.unary("Floor", 6, Ops::floor).takes(ANY_FLOAT);
        table.unary("Ceil", 6, Ops::ceil).takes(ANY_FLOAT);
    }

    private static Operator<?> binary(Section<Arithmetic> table, String name, BinaryOp op, BinaryOperator<Dim> sizes) {
        boolean compares = name.equals("Min") || name.equals("Max");
        return table.add(name, 6, node -> compares ? node.ordered(node.foldOrdered(op)) : node.fold(op))
                .takes(ANY_NUMBER, LIKE_FIRST)
                .onSizes(x -> x.stream().reduce(sizes).orElseThrow());
    }

    /** Divides sizes, where every way of rounding agrees. */
    private static @Nullable Dim natural(List<Dim> x, BinaryOperator<Dim> division) {
        return ZERO.isAtMost(x.get(0)) && ONE.isAtMost(x.get(1)) ? division.apply(x.get(0), x.get(1)) : null;
    }

    private Tensor divisor() {
        return ops.checked(input(1), input(1), proto + ": an integer is divided by 0");
    }

    /** Rounds towards zero. */
    private static Expr quotient(Expr a, Expr b) {
        return a.div(b).add(a.mod(b).ne(0).and(a.xor(b).lt(0)).to(a.type()));
    }

    private Tensor divide() {
        BinaryOperator<Expr> quotient = type(0).isWideUnsigned() ? Unsigned::quotient : Arithmetic::quotient;
        return type(0).isFloat() ? fold(Ops::divide) : map(input(0), divisor(), quotient);
    }

    private Tensor mod() {
        if (type(0).isFloat()) {
            return map(input(0), input(1), flag("fmod", false) ? Formulas::fmod : Formulas::floorMod);
        } else if (type(0).isWideUnsigned()) {
            return map(input(0), divisor(), (a, b) -> a.sub(b.mul(Unsigned.quotient(a, b))));
        }
        BinaryOperator<Expr> truncated = (a, b) -> a.sub(b.mul(quotient(a, b)));
        return flag("fmod", false) ? map(input(0), divisor(), truncated) : ops.remainder(input(0), divisor());
    }

    private Tensor sign() {
        return type(0).isWideUnsigned() ? map(input(0), x -> x.ne(0)) : ops.sign(input(0));
    }

    private Tensor clip() {
        require(type(0).isFloat() || !(has("min") || has("max")), "its bounds are floats, and its input is not");
        ElementType loaded = input(0).type().scalarType().elementType();
        Tensor least = has(1) ? ordered(single(1)) : convert(scalar(real("min", Float.NEGATIVE_INFINITY)), loaded);
        Tensor most = has(2) ? ordered(single(2)) : convert(scalar(real("max", Float.POSITIVE_INFINITY)), loaded);
        return ordered(ops.clip(ordered(input(0)), least, most));
    }

    private Tensor pow() {
        Tensor x = input(0);
        Tensor y = type(1).isWideUnsigned() ? map(input(1), v -> Unsigned.widened(v, ScalarType.I64)) : input(1);
        if (!type(0).isFloat()) {
            ElementType wide = type(1).isFloat() ? ElementType.F64 : ElementType.I64;
            return ops.power(convert(x, wide), convert(y, wide));
        }
        boolean fixed = value(1).known() && input(1).size() == 1 && input(1).rank() <= x.rank();
        double exponent = fixed ? value(1).number() : Double.NaN;
        if (exponent == 2 || exponent == 3) {
            return exponent == 2 ? ops.multiply(x, x) : map(x, v -> v.mul(v).mul(v));
        }
        return type(0) == DataType.FLOAT64
                ? ops.power(x, convert(y, ElementType.F64))
                : map(x, y, (base, times) -> power(base, times.toFloat()));
    }

    /** Returns a power with C's special cases. {@link Ops#power} is closer, but stored results have the bits of this one. */
    private static Expr power(Expr x, Expr y) {
        Expr whole = y.round().eq(y);
        Expr odd = whole.and(y.mul(0.5f).round().ne(y.mul(0.5f)));
        Expr unit = x.abs().eq(1).and(y.eq(y).or(x.eq(1)));
        Expr magnitude = select(unit, 1, Functions.exp(y.mul(Functions.log(x.abs()))));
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
}
