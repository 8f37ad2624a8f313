package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.harness.Given.f32;

import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** NumPy's elementwise functions, comparisons and choices. */
final class VocabularyCases {
    private static final Given FLOATS = f32(67).times(3);
    private static final Given POSITIVE = f32(67).holding((random, share) ->
            share > 0 ? FLOATS.values().next(random, share) : Float.floatToIntBits(random.nextFloat(0.1f, 4)));
    private static final Given INTEGERS = Given.of(I32, 67);
    private static final Given FEW = INTEGERS.holding((random, _) -> random.nextInt(-2, 4));

    private interface BinaryBody {
        Tensor apply(Ops ops, Tensor a, Tensor b);
    }

    private VocabularyCases() {}

    static List<OpCase> all() {
        return List.of(
                unary("negative", Ops::negative, x -> -x, FLOATS),
                unary("abs", Ops::abs, Math::abs, Given.of(I8, 67)),
                unary("sign", Ops::sign, Math::signum, FLOATS),
                unary("sign", Ops::sign, Math::signum, FEW),
                unary("relu", Ops::relu, x -> Math.max(x, 0), Given.of(F16, 67)),
                unary("floor", Ops::floor, Math::floor, FLOATS),
                unary("ceil", Ops::ceil, Math::ceil, FLOATS),
                unary("round", Ops::round, Math::rint, FLOATS),
                unary("reciprocal", Ops::reciprocal, x -> 1 / x, POSITIVE),
                unary("sqrt", Ops::sqrt, Math::sqrt, POSITIVE),
                unary("exp", Ops::exp, Math::exp, FLOATS),
                unary("log", Ops::log, Math::log, POSITIVE),
                unary("sin", Ops::sin, Math::sin, FLOATS),
                unary("cos", Ops::cos, Math::cos, FLOATS),
                unary("tan", Ops::tan, Math::tan, FLOATS),
                unary("sigmoid", Ops::sigmoid, x -> 1 / (1 + Math.exp(-x)), Given.of(BF16, 67)),
                unary("tanh", Ops::tanh, Math::tanh, FLOATS),
                unary("expm1", Ops::expm1, Math::expm1, FLOATS),
                unary("softplus", Ops::softplus, x -> Math.log1p(Math.exp(x)), FLOATS),
                unary("erf", Ops::erf, VocabularyCases::erf, FLOATS),
                unary("bitwiseNot", Ops::bitwiseNot, x -> ~(int) x, INTEGERS),
                unary("isNaN", Ops::isNaN, x -> truth(Double.isNaN(x)), FLOATS),
                unary("logicalNot", Ops::logicalNot, x -> truth(x == 0), FEW),
                binary("bitwiseAnd", Ops::bitwiseAnd, (a, b) -> (int) a & (int) b, INTEGERS, Given.of(U8, 67)),
                binary("bitwiseOr", Ops::bitwiseOr, (a, b) -> (int) a | (int) b, INTEGERS, INTEGERS),
                binary("bitwiseXor", Ops::bitwiseXor, (a, b) -> (int) a ^ (int) b, INTEGERS, INTEGERS),
                binary(
                        "remainder",
                        Ops::remainder,
                        (a, b) -> b == 0 ? 0 : Math.floorMod((int) a, (int) b),
                        INTEGERS,
                        FEW),
                binary("power", Ops::power, Math::pow, POSITIVE, FLOATS),
                binary("power", Ops::power, (a, b) -> a == 0 && b < 0 ? 0 : (int) Math.pow(a, b), FEW, FEW),
                binary("equal", Ops::equal, (a, b) -> truth(a == b), FEW, FEW),
                binary("notEqual", Ops::notEqual, (a, b) -> truth(a != b), FEW, FEW),
                binary("less", Ops::less, (a, b) -> truth(a < b), f32(5, 1), FLOATS),
                binary("lessEqual", Ops::lessEqual, (a, b) -> truth(a <= b), FEW, FEW),
                binary("greater", Ops::greater, (a, b) -> truth(a > b), FEW, FEW),
                binary("greaterEqual", Ops::greaterEqual, (a, b) -> truth(a >= b), FEW, FEW),
                binary("logicalAnd", Ops::logicalAnd, (a, b) -> truth(a != 0 && b != 0), FEW, FLOATS),
                binary("logicalOr", Ops::logicalOr, (a, b) -> truth(a != 0 || b != 0), FEW, FEW),
                binary("logicalXor", Ops::logicalXor, (a, b) -> truth((a != 0) != (b != 0)), FEW, FEW),
                binary(
                        "checked",
                        (ops, x, holds) -> ops.checked(x, holds, "never"),
                        (x, _) -> x,
                        f32(3, 67),
                        FEW.holding((_, _) -> 2)),
                OpCase.of(
                        "clip",
                        (_, ops, in) -> ops.clip(in.get(0), in.get(1), in.get(2)),
                        in -> Doubles.of(
                                in.get(0).shape,
                                i -> Math.min(
                                        Math.max(in.get(0).at(i), in.get(1).at(i)),
                                        in.get(2).at(i))),
                        FLOATS,
                        f32(),
                        POSITIVE),
                OpCase.of(
                        "where",
                        (_, ops, in) -> ops.where(in.get(0), in.get(1), in.get(2)),
                        in -> Doubles.of(
                                in.get(1).shape,
                                i -> in.get(in.get(0).at(i) != 0 ? 1 : 2).at(i)),
                        FEW,
                        f32(3, 67),
                        Given.of(F16, 3, 1)),
                OpCase.of(
                                "logSoftmax",
                                (_, ops, in) -> ops.logSoftmax(in.get(0)),
                                in -> Doubles.of(in.get(0).shape, i -> in.get(0).at(i) - logSumExp(in.get(0), i[0])),
                                f32(3, 67))
                        .summing(67),
                OpCase.of(
                                "logSumExp",
                                (_, ops, in) -> ops.logSumExp(in.get(0), false, 1),
                                in -> Doubles.of(new int[] {3}, i -> logSumExp(in.get(0), i[0])),
                                f32(3, 67).times(100))
                        .summing(67),
                OpCase.of(
                        "triu",
                        (_, ops, in) -> ops.triu(in.get(0), Tensor.wrap(new int[] {2})),
                        in -> Doubles.of(
                                in.get(0).shape,
                                i -> i[2] - i[1] >= 2 ? in.get(0).at(i) : 0),
                        f32(2, 5, 19)),
                OpCase.of(
                        "tril",
                        (_, ops, in) -> ops.tril(in.get(0), Tensor.wrap(new long[] {-1})),
                        in -> Doubles.of(
                                in.get(0).shape, i -> i[1] < i[0] ? in.get(0).at(i) : 0),
                        Given.of(I8, 19, 5)),
                OpCase.of(
                        "oneHot",
                        (_, ops, in) -> ops.oneHot(in.get(0), Dim.of(3)),
                        in -> Doubles.of(
                                new int[] {67, 3},
                                i -> truth(
                                        in.get(0).at(i[0]) == i[1] || in.get(0).at(i[0]) == i[1] - 3)),
                        FEW),
                OpCase.of(
                        "depthToSpace",
                        (_, ops, in) -> ops.depthToSpace(in.get(0), 2, false),
                        in -> Doubles.of(
                                new int[] {2, 3, 6, 10},
                                i -> in.get(0).at(i[0], 4 * i[1] + i[2] % 2 * 2 + i[3] % 2, i[2] / 2, i[3] / 2)),
                        f32(2, 12, 3, 5)),
                OpCase.of(
                        "spaceToDepth",
                        (_, ops, in) -> ops.spaceToDepth(in.get(0), 2, true),
                        in -> Doubles.of(
                                new int[] {2, 12, 3, 5},
                                i -> in.get(0).at(i[0], i[1] % 3, 2 * i[2] + i[1] / 6, 2 * i[3] + i[1] / 3 % 2)),
                        Given.of(I8, 2, 3, 6, 10)),
                OpCase.of(
                        "vectorOf",
                        (context, ops, in) ->
                                ops.convert(context.vectorOf(in.get(0).dims()), I32),
                        in -> Doubles.of(new int[] {3}, i -> in.get(0).shape[i[0]]),
                        f32(2, 5, 3)));
    }

    private static double logSumExp(Doubles x, int row) {
        return Math.log(Doubles.sum(x.fromEnd(1), column -> Math.exp(x.at(row, column))));
    }

    private static double truth(boolean holds) {
        return holds ? 1 : 0;
    }

    /** Integrates by the midpoint rule. */
    private static double erf(double x) {
        double step = x / 4000;
        return 2 / Math.sqrt(Math.PI) * step * Doubles.sum(4000, i -> Math.exp(-Math.pow((i + 0.5) * step, 2)));
    }

    private static OpCase unary(String name, BiFunction<Ops, Tensor, Tensor> op, DoubleUnaryOperator formula, Given x) {
        return ElementwiseCases.unary(name, (_, ops, in) -> op.apply(ops, in.get(0)), formula, x);
    }

    private static OpCase binary(String name, BinaryBody op, DoubleBinaryOperator formula, Given a, Given b) {
        return ElementwiseCases.binary(name, (_, ops, in) -> op.apply(ops, in.get(0), in.get(1)), formula, a, b);
    }
}
