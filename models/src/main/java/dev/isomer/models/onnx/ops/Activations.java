package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.models.onnx.ops.Arithmetic.unary;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;

/** Activation functions. The rarer ones are formulas here, which keep a NaN. */
final class Activations {
    private static final Expr ONE = Expr.of(1f);

    private Activations() {}

    static void define(Operators table) {
        unary(table, "Relu", 6, Ops::relu).takes(NUMBER);
        unary(table, "Sigmoid", 6, Ops::sigmoid);
        table.add("Gelu", 20, Activations::gelu).takes(FLOAT).choice("approximate", "none", "tanh");
        table.add("PRelu", 7, node -> node.map(node.input(0), node.input(1), Activations::leaky))
                .takes(FLOAT, LIKE_FIRST);
        formula(table, "HardSwish", 14, (_, x) -> x.mul(unit(x.mul(1f / 6).add(0.5f))));
        formula(table, "Softplus", 1, (_, x) -> softplus(x));
        formula(table, "Softsign", 1, (_, x) -> x.div(x.abs().add(1)));
        formula(table, "Mish", 18, (_, x) -> x.mul(Functions.tanh(softplus(x))));
        withAlpha(table, "LeakyRelu", 6, 0.01f, Activations::leaky);
        withAlpha(table, "ThresholdedRelu", 10, 1, (x, alpha) -> select(x.gt(alpha), x, 0));
        withAlpha(
                table, "Elu", 6, 1, (x, alpha) -> select(x.lt(0), expMinusOne(x).mul(alpha), x));
        withAlpha(
                table,
                "Celu",
                12,
                1,
                (x, alpha) -> relu(x).add(atMost(expMinusOne(x.div(alpha)).mul(alpha), 0)));
        withAlpha(
                table,
                "Swish",
                24,
                1,
                (x, alpha) -> x.mul(ONE.div(Functions.exp(x.mul(alpha).neg()).add(1))));
        formula(table, "HardSigmoid", 6, Activations::hardSigmoid).attributes("alpha", "beta");
        formula(table, "Selu", 6, Activations::selu).attributes("alpha", "gamma");
    }

    private static Operator formula(Operators table, String name, int since, BiFunction<OnnxNode, Expr, Expr> body) {
        return table.add(name, since, node -> node.map(node.input(0), x -> body.apply(node, x)))
                .takes(FLOAT);
    }

    private static void withAlpha(Operators table, String name, int since, float usual, BinaryOperator<Expr> body) {
        formula(table, name, since, (node, x) -> body.apply(x, Expr.of(node.real("alpha", usual))))
                .attributes("alpha");
    }

    private static Tensor gelu(OnnxNode node) {
        Tensor x = node.input(0);
        return node.choice("approximate").equals("none")
                ? node.ops().gelu(x)
                : node.ops().geluTanh(x);
    }

    private static Expr hardSigmoid(OnnxNode node, Expr x) {
        return unit(x.mul(node.real("alpha", 0.2f)).add(node.real("beta", 0.5f)));
    }

    private static Expr selu(OnnxNode node, Expr x) {
        Expr below = expMinusOne(x).mul(node.real("alpha", 1.6732632f));
        return select(x.gt(0), x, below).mul(node.real("gamma", 1.050701f));
    }

    private static Expr leaky(Expr x, Expr slope) {
        return select(x.lt(0), x.mul(slope), x);
    }

    private static Expr relu(Expr x) {
        return select(x.lt(0), 0, x);
    }

    private static Expr atMost(Expr x, int bound) {
        return select(x.gt(bound), bound, x);
    }

    private static Expr unit(Expr x) {
        return atMost(relu(x), 1);
    }

    /** Near 0 the subtraction would leave few correct digits. */
    private static Expr expMinusOne(Expr x) {
        Expr t = Functions.tanh(x.mul(0.5f));
        return select(x.abs().lt(1), t.add(t).div(ONE.sub(t)), Functions.exp(x).sub(1));
    }

    /** The quotient makes up for the rounding of {@code 1 + small}. */
    private static Expr softplus(Expr x) {
        Expr small = Functions.exp(x.abs().neg());
        Expr sum = small.add(1);
        return relu(x).add(select(sum.eq(1), small, Functions.log(sum).mul(small.div(sum.sub(1)))));
    }
}
