package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.models.onnx.ops.Literals.like;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Formula;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Elementwise arithmetic and elementary functions. */
final class Arithmetic {

    /** The bits of an exponent that is applied by squaring. */
    private static final int EXPONENT_BITS = 5;

    private Arithmetic() {}

    static void define(Operators table) {
        table.add("Add", 6, "n =", op -> Patterns.layerNorm(op).orElseGet(() -> chain(op, Formula.ADD)));
        table.add("Sub", 6, "n =", op -> chain(op, Formula.SUBTRACT));
        table.add("Mul", 6, "n =", op -> Patterns.gelu(op).orElseGet(() -> chain(op, Formula.MULTIPLY)));
        table.add(
                "Div",
                6,
                "n =",
                op -> op.type(0).isFloat()
                        ? chain(op, Formula.DIVIDE)
                        : divided(op, (a, b) -> a.isFloat() ? a.div(b) : quotient(a, b)));
        table.add("Mod", 10, "w =", op -> {
                    boolean truncates = op.flag("fmod", false);
                    return divided(
                            op, (a, b) -> truncates ? a.sub(quotient(a, b).mul(b)) : a.mod(b));
                })
                .with("fmod");
        table.add("Pow", 7, "n n", Arithmetic::pow);
        table.add("Sum", 6, "f =*", op -> chain(op, Formula.ADD));
        table.add("Mean", 6, "f =*", op -> op.map(chain(op, Formula.ADD), sum -> sum.div((float) op.count())));
        table.add("Min", 6, "n =*", op -> chain(op, Formula.MINIMUM));
        table.add("Max", 6, "n =*", op -> chain(op, Formula.MAXIMUM));
        table.add("Clip", 6, "n =? =?", Arithmetic::clip).with("min max");
        table.add("Neg", 6, "n", op -> exact(op, op.inputs(), x -> x.getFirst().neg()));
        table.add("Abs", 6, "n", op -> exact(op, op.inputs(), x -> x.getFirst().abs()));
        table.add(
                "Sign",
                9,
                "n",
                op -> op.map(
                        op.input(0),
                        x -> select(x.gt(like(x, 0)), like(x, 1), select(x.lt(like(x, 0)), like(x, -1), x))));
        function(table, "Reciprocal", 6, x -> Expr.of(1f).div(x));
        function(table, "Sqrt", 6, Expr::sqrt);
        function(table, "Exp", 6, Functions::exp);
        function(table, "Log", 6, Functions::log);
        function(table, "Tanh", 6, Functions::tanh);
        function(table, "Erf", 9, Functions::erf);
        function(table, "Round", 11, Expr::round);
        function(table, "Floor", 6, Expr::floor);
        function(table, "Ceil", 6, Expr::ceil);
        table.add("Sin", 7, "f", op -> op.map(angles(op), Functions::sin));
        table.add("Cos", 7, "f", op -> op.map(angles(op), Functions::cos));
        table.add("Tan", 7, "f", op -> op.map(angles(op), x -> Functions.sin(x).div(Functions.cos(x))));
        table.add("Cast", 6, "a>", op -> cast(op, op.type("to"))).with("to saturate round_mode");
        table.add("CastLike", 15, "a> a#", op -> cast(op, op.type(1))).with("saturate round_mode");
    }

    static void function(Operators table, String name, int since, UnaryOperator<Expr> body) {
        table.add(name, since, "f", op -> op.map(op.input(0), body));
    }

    private static View chain(Operation op, Formula step) {
        List<View> operands = op.inputs();
        View result = operands.getFirst();
        for (View next : operands.subList(1, operands.size())) {
            result = next.type().isFloat() ? op.map(step, result, next) : exact(op, List.of(result, next), step::of);
        }
        return result;
    }

    /** Applies a function that means the same for floats and integers. */
    private static View exact(Operation op, List<View> operands, Function<List<Expr>, Expr> body) {
        View result = op.map(operands, body);
        return op.type(0) != DataType.INT64
                ? result
                : op.unwrapped(
                        result,
                        op.map(
                                operands,
                                x -> body.apply(x.stream().map(Expr::toFloat).toList())));
    }

    /** Rounds towards zero. */
    private static Expr quotient(Expr a, Expr b) {
        return a.div(b).add(a.mod(b).ne(Expr.of(0)).and(a.xor(b).lt(Expr.of(0))));
    }

    /** An int64 quotient is checked by doing the same in floats, so its {@code body} must take those too. */
    private static View divided(Operation op, BinaryOperator<Expr> body) {
        if (!op.type(0).isFloat()) {
            op.forbid(op.map(op.input(1), b -> b.eq(Expr.of(0))), "an integer is divided by 0");
        }
        return op.name().equals("Div")
                ? exact(op, op.inputs(), x -> body.apply(x.getFirst(), x.getLast()))
                : op.map(op.input(0), op.input(1), body);
    }

    private static View angles(Operation op) {
        op.forbid(
                op.map(
                        op.input(0),
                        x -> x.abs()
                                .gt(Expr.of(Functions.LARGEST_ANGLE))
                                .and(x.abs().le(Expr.of(Float.MAX_VALUE)))),
                "an angle is beyond 2^20, the largest that is supported");
        return op.input(0);
    }

    /** Keeps a NaN, and is one instruction. */
    static Expr atLeast(Expr x, Expr bound) {
        return select(x.lt(bound), bound, x);
    }

    static Expr atMost(Expr x, Expr bound) {
        return select(bound.lt(x), bound, x);
    }

    private static View clip(Operation op) {
        View x = op.input(0);
        op.require(
                x.type().isFloat() || !(op.has("min") || op.has("max")), "its bounds are floats, and its input is not");
        if (op.has(1) || op.has("min")) {
            x = op.map(x, op.has(1) ? op.single(1) : Literals.scalar(op.real("min", 0)), Arithmetic::atLeast);
        }
        if (op.has(2) || op.has("max")) {
            x = op.map(x, op.has(2) ? op.single(2) : Literals.scalar(op.real("max", 0)), Arithmetic::atMost);
        }
        return x;
    }

    private static View pow(Operation op) {
        View base = op.input(0);
        View exponent = op.input(1);
        if (op.type(0).isFloat()) {
            float fixed = op.value(1).scalar();
            return op.map(
                    base,
                    exponent,
                    fixed == 2
                            ? (x, _) -> x.mul(x)
                            : fixed == 3 ? (x, _) -> x.mul(x).mul(x) : (x, y) -> power(x, y.toFloat()));
        }
        View rough = op.map(base, exponent, (x, y) -> power(x.toFloat(), y.toFloat()));
        View result = op.map(List.of(base, exponent, rough), x -> {
            Expr y = x.get(1).toFloat();
            return select(bySquaring(y).and(y.ge(Expr.of(0f))), squared(x.get(0), y.toInt()), truncated(x.get(2)));
        });
        return op.unwrapped(result, rough);
    }

    /** A root such as that of 49 comes out of exp and log just short of 7, and must not become 6. */
    private static Expr truncated(Expr power) {
        return select(power.round().sub(power).abs().le(power.abs().mul(0x1p-20f)), power.round(), power)
                .toInt();
    }

    private static Expr bySquaring(Expr y) {
        return y.round().eq(y).and(y.abs().lt(Expr.of((float) (1 << EXPONENT_BITS))));
    }

    private static Expr squared(Expr x, Expr count) {
        Expr product = like(x, 1);
        Expr square = x;
        for (int bit = 0; bit < EXPONENT_BITS; bit++) {
            product = select(count.and(1 << bit), product.mul(square), product);
            square = square.mul(square);
        }
        return product;
    }

    /** Returns {@code x} to the power {@code y}, with C's special cases. */
    private static Expr power(Expr x, Expr y) {
        Expr one = Expr.of(1f);
        Expr whole = y.round().eq(y);
        Expr odd = whole.and(y.mul(0.5f).round().ne(y.mul(0.5f)));
        Expr magnitude =
                select(x.abs().eq(one).and(y.eq(y).or(x.eq(one))), one, Functions.exp(y.mul(Functions.log(x.abs()))));
        Expr signed = select(odd.and(x.toBits().lt(Expr.of(0))), magnitude.neg(), magnitude);
        Expr complex = x.lt(Expr.of(0f)).and(x.ge(Expr.of(-Float.MAX_VALUE))).and(whole.xor(Expr.of(1)));
        Expr small = squared(select(y.lt(Expr.of(0f)), one.div(x), x), y.abs().toInt());
        return select(bySquaring(y), small, select(complex, Expr.of(Float.NaN), signed));
    }

    private static View cast(Operation op, DataType to) {
        View x = op.input(0);
        if (to == op.type(0)) {
            return x;
        }
        op.value(0).requireExact();
        if (to == DataType.INT64 && x.type().isFloat()) {
            // ONNX gives an infinity no integer. MPNet casts the logarithm of 0, and then discards the result.
            x = op.map(x, v -> select(v.abs().le(Expr.of(Float.MAX_VALUE)), v, Expr.of(0f)));
            op.forbid(
                    op.map(
                            x,
                            v -> v.lt(Expr.of(0x1p31f))
                                    .and(v.ge(Expr.of(-0x1p31f)))
                                    .xor(Expr.of(1))),
                    "a result does not fit in the 32 bits that integers have");
        }
        return op.typed(to, to == DataType.BOOL ? op.map(x, v -> v.ne(like(v, 0))) : op.stored(x, StorageTypes.of(to)));
    }
}
