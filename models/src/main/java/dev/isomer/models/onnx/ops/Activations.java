package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.Function;

/** Activation functions. The rarer ones are formulas here, which keep a NaN. */
final class Activations extends OnnxNode {
    Activations(OnnxNode node) {
        super(node);
    }

    static void define(Section<Activations> table) {
        table.unary("Relu", 6, Ops::relu).takes(NUMBER);
        table.add("PRelu", 7, node -> node.leaky(node.input(1))).takes(NUMBER, LIKE_FIRST);
        table.add("Shrink", 9, Activations::shrink).takes(NUMBER).reads("bias", "lambd");
        add(table, "Sigmoid", 6, node -> node.ops.sigmoid(node.input(0)));
        add(table, "Softplus", 1, Activations::softplus);
        add(
                table,
                "Mish",
                18,
                node -> node.ops.multiply(node.input(0), node.byWidth(node.softplus(), Ops::tanh, Formulas::tanh)));
        add(table, "Gelu", 20, Activations::gelu).choice("approximate", "none", "tanh");
        add(table, "LeakyRelu", 6, node -> node.leaky(node.alpha(0.01f))).reads("alpha");
        add(table, "ThresholdedRelu", 10, Activations::thresholded).reads("alpha");
        add(table, "Elu", 6, Activations::elu).reads("alpha");
        add(table, "Celu", 12, Activations::celu).reads("alpha");
        add(table, "Selu", 6, Activations::selu).reads("alpha", "gamma");
        add(table, "Swish", 24, Activations::swish).reads("alpha");
        add(table, "SwiGLU", 28, node -> node.gating(node.swish()))
                .takes(ANY_FLOAT, LIKE_FIRST)
                .reads("alpha");
        add(table, "GeGLU", 29, node -> node.gating(node.gelu()))
                .takes(ANY_FLOAT, LIKE_FIRST)
                .choice("approximate", "none", "tanh");
        add(table, "Softsign", 1, Activations::softsign);
        add(table, "HardSigmoid", 6, node -> node.hardSigmoid(0.2f)).reads("alpha", "beta");
        add(table, "HardSwish", 14, node -> node.map(node.input(0), node.hardSigmoid(1f / 6), Expr::mul));
    }

    private static Operator<?> add(
            Section<Activations> table, String name, int since, Function<Activations, Tensor> op) {
        return table.add(name, since, op).takes(ANY_FLOAT);
    }

    private Tensor alpha(float otherwise) {
        return literal(real("alpha", otherwise));
    }

    private Tensor expm1(Tensor x) {
        return byWidth(x, Ops::expm1, Formulas::expm1);
    }

    private Tensor softplus() {
        return byWidth(input(0), Ops::softplus, Formulas::softplus);
    }

    private Tensor softsign() {
        return ops.divide(input(0), ops.add(ops.abs(input(0)), literal(1)));
    }

    private Tensor gelu() {
        return choice("approximate").equals("none")
                ? byWidth(input(0), Ops::gelu, Formulas::gelu)
                : byWidth(input(0), Ops::geluTanh, Formulas::geluTanh);
    }

    private Tensor gating(Tensor gate) {
        return ops.multiply(gate, input(1).broadcastTo(gate.dims()));
    }

    private Tensor shrink() {
        float bound = real("lambd", 0.5f);
        float bias = real("bias", 0);
        return map(input(0), given -> {
            Expr x = given.isFloat() ? given : given.toDouble();
            return select(x.lt(-bound), x.add(bias), select(x.gt(bound), x.sub(bias), 0));
        });
    }

    private Tensor leaky(Tensor slopes) {
        return map(input(0), slopes, (x, slope) -> select(x.lt(0), x.mul(slope), x));
    }

    private Tensor thresholded() {
        return map(input(0), alpha(1), (x, alpha) -> select(x.gt(alpha), x, 0));
    }

    private Tensor elu() {
        return map(input(0), expm1(input(0)), (x, below) -> select(x.lt(0), below.mul(real("alpha", 1)), x));
    }

    private Tensor celu() {
        Tensor curve = ops.multiply(expm1(ops.divide(input(0), alpha(1))), alpha(1));
        return map(ops.relu(input(0)), curve, (above, below) -> above.add(select(below.gt(0), 0, below)));
    }

    private Tensor selu() {
        Tensor curve = ops.multiply(expm1(input(0)), alpha(1.6732632f));
        return map(input(0), curve, (x, below) -> select(x.gt(0), x, below).mul(real("gamma", 1.050701f)));
    }

    private Tensor swish() {
        return ops.multiply(input(0), ops.sigmoid(ops.multiply(input(0), alpha(1))));
    }

    private Tensor hardSigmoid(float slope) {
        Tensor line = map(input(0), x -> x.mul(real("alpha", slope)).add(real("beta", 0.5f)));
        return ops.clip(line, literal(0), literal(1));
    }
}
