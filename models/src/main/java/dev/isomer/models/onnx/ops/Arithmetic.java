package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Elementwise arithmetic, elementary functions and casts. */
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
        binary(table, "Min", Ops::minimum, Dim::min).takes(NUMBER, more);
        binary(table, "Max", Ops::maximum, Dim::max).takes(NUMBER, more);
        table.add("Sum", 6, node -> node.fold(Ops::add)).takes(FLOAT, more);
        table.add("Mean", 6, node -> node.ops.divide(node.fold(Ops::add), scalar(node.values.size())))
                .takes(FLOAT, more);
        table.add("Div", 6, Arithmetic::divide).takes(NUMBER, LIKE_FIRST).onSizes(x -> natural(x, Dim::div));
        table.add("Mod", 10, Arithmetic::mod)
                .takes(INTEGER, LIKE_FIRST)
                .reads("fmod")
                .onSizes(x -> natural(x, (a, b) -> a.minus(a.div(b).times(b))));
        table.add("Pow", 7, Arithmetic::pow).takes(NUMBER, NUMBER);
        table.add("Clip", 6, Arithmetic::clip).takes(NUMBER, bound, bound).reads("min", "max");
        table.unary("Neg", 6, Ops::negative).takes(NUMBER).onSizes(x -> ZERO.minus(x.getFirst()));
        table.unary("Abs", 6, Ops::abs).takes(NUMBER);
        table.unary("Sign", 9, Ops::sign).takes(NUMBER);
        table.unary("Reciprocal", 6, Ops::reciprocal);
        table.unary("Sqrt", 6, Ops::sqrt);
        table.unary("Exp", 6, Ops::exp);
        table.unary("Log", 6, Ops::log);
        table.unary("Tanh", 6, Ops::tanh);
        table.unary("Erf", 9, Ops::erf);
        table.unary("Round", 11, Ops::round);
        table.unary("Floor", 6, Ops::floor);
        table.unary("Ceil", 6, Ops::ceil);
        table.add("Sin", 7, node -> node.ops.sin(node.angles()));
        table.add("Cos", 7, node -> node.ops.cos(node.angles()));
        table.add("Tan", 7, node -> node.ops.tan(node.angles()));
        cast(table.add("Cast", 6, Arithmetic::cast)).takes(ANY.onlyMoved()).reads("to");
        cast(table.add("CastLike", 15, Arithmetic::cast)).takes(ANY.onlyMoved(), ANY.unread());
    }

    private static Operator<?> binary(Section<?> table, String name, BinaryOp op, BinaryOperator<Dim> sizes) {
        Operator<?> operator = table.add(name, 6, node -> node.fold(op)).takes(NUMBER, LIKE_FIRST);
        return operator.onSizes(x -> x.stream().reduce(sizes).orElseThrow());
    }

    private static Operator<?> cast(Operator<Arithmetic> cast) {
        return cast.gives(Arithmetic::target).reads("saturate", "round_mode").onSizes(List::getFirst);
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
        return type(0).isFloat() ? fold(Ops::divide) : map(input(0), divisor(), Arithmetic::quotient);
    }

    private Tensor mod() {
        BinaryOperator<Expr> truncated = (a, b) -> a.sub(b.mul(quotient(a, b)));
        return flag("fmod", false) ? map(input(0), divisor(), truncated) : ops.remainder(input(0), divisor());
    }

    private Tensor angles() {
        Tensor fits = map(ops.abs(input(0)), x -> select(x.le(Float.MAX_VALUE), x.le(Functions.LARGEST_ANGLE), 1));
        return ops.checked(input(0), fits, proto + ": an angle is beyond 2^20, the largest that is supported");
    }

    private Tensor clip() {
        require(type(0).isFloat() || !(has("min") || has("max")), "its bounds are floats, and its input is not");
        ElementType loaded = input(0).type().scalarType().elementType();
        Tensor least = has(1) ? single(1) : convert(scalar(real("min", Float.NEGATIVE_INFINITY)), loaded);
        Tensor most = has(2) ? single(2) : convert(scalar(real("max", Float.POSITIVE_INFINITY)), loaded);
        return ops.clip(input(0), least, most);
    }

    private Tensor pow() {
        Tensor x = input(0);
        if (!type(0).isFloat()) {
            ElementType wide = type(1).isFloat() ? ElementType.F64 : ElementType.I64;
            return ops.power(convert(x, wide), convert(input(1), wide));
        }
        boolean fixed = value(1).known() && input(1).size() == 1 && input(1).rank() <= x.rank();
        double exponent = fixed ? value(1).number() : Double.NaN;
        if (exponent == 2 || exponent == 3) {
            return exponent == 2 ? ops.multiply(x, x) : map(x, v -> v.mul(v).mul(v));
        }
        return map(x, input(1), (v, y) -> power(v, y.toFloat()));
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

    private DataType target() {
        return has(1) ? type(1) : type("to");
    }

    private Tensor cast() {
        Tensor x = input(0);
        DataType to = target();
        if (to == type(0) || to == DataType.BOOL) {
            return to == type(0) ? x : map(x, v -> v.ne(0));
        } else if (to == DataType.INT64 && type(0).isFloat()) {
            // ONNX gives an infinity no integer. MPNet casts the logarithm of 0, and then discards the result.
            return map(x, v -> select(v.abs().le(Float.MAX_VALUE), v, 0).toLong());
        } else if (!to.isFloat() || value(0).basis() != Basis.ELEMENTS) {
            return convert(x, StorageTypes.of(to));
        }
        // A node of its own keeps a pattern from being matched across the cast.
        Tensor wide = map(x, Expr::toFloat);
        Tensor rounded = convert(wide, StorageTypes.of(to));
        return give(new OnnxValue(to, rounded, Basis.ELEMENTS, List.of(), to == DataType.FLOAT16 ? wide : null, null));
    }
}
