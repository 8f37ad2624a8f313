package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;

/** Activation functions. The rarer ones are formulas here, which keep a NaN. */
final class Activations extends OnnxNode {
    Activations(OnnxNode node) {
        super(node);
    }

    static void define(Section<Activations> table) {
        table.unary("Relu", 6, Ops::relu).takes(NUMBER);
        table.unary("Sigmoid", 6, Ops::sigmoid);
        table.unary("Softplus", 1, Ops::softplus);
        table.unary("Mish", 18, (ops, x) -> ops.multiply(x, ops.tanh(ops.softplus(x))));
        table.add("Gelu", 20, Activations::gelu).choice("approximate", "none", "tanh");
        table.add("PRelu", 7, node -> node.leaky(node.input(1))).takes(FLOAT, LIKE_FIRST);
        table.add("LeakyRelu", 6, node -> node.leaky(node.alpha(0.01f))).reads("alpha");
        table.add("ThresholdedRelu", 10, Activations::thresholded).reads("alpha");
        table.add("Elu", 6, Activations::elu).reads("alpha");
        table.add("Celu", 12, Activations::celu).reads("alpha");
        table.add("Selu", 6, Activations::selu).reads("alpha", "gamma");
        table.add("Swish", 24, Activations::swish).reads("alpha");
        table.unary("Softsign", 1, (ops, x) -> ops.divide(x, ops.add(ops.abs(x), scalar(1))));
        table.add("HardSigmoid", 6, node -> node.hardSigmoid(0.2f)).reads("alpha", "beta");
        table.add("HardSwish", 14, node -> node.map(node.input(0), node.hardSigmoid(1f / 6), Expr::mul));
    }

    private Tensor alpha(float otherwise) {
        return scalar(real("alpha", otherwise));
    }

    private Tensor gelu() {
        return choice("approximate").equals("none") ? ops.gelu(input(0)) : ops.geluTanh(input(0));
    }

    private Tensor leaky(Tensor slopes) {
        return map(input(0), slopes, (x, slope) -> select(x.lt(0), x.mul(slope), x));
    }

    private Tensor thresholded() {
        return map(input(0), alpha(1), (x, alpha) -> select(x.gt(alpha), x, 0));
    }

    private Tensor elu() {
        return map(input(0), ops.expm1(input(0)), (x, below) -> select(x.lt(0), below.mul(real("alpha", 1)), x));
    }

    private Tensor celu() {
        Tensor curve = ops.multiply(ops.expm1(ops.divide(input(0), alpha(1))), alpha(1));
        return map(ops.relu(input(0)), curve, (above, below) -> above.add(select(below.gt(0), 0, below)));
    }

    private Tensor selu() {
        Tensor curve = ops.multiply(ops.expm1(input(0)), alpha(1.6732632f));
        return map(input(0), curve, (x, below) -> select(x.gt(0), x, below).mul(real("gamma", 1.050701f)));
    }

    private Tensor swish() {
        return ops.multiply(input(0), ops.sigmoid(ops.multiply(input(0), alpha(1))));
    }

    private Tensor hardSigmoid(float slope) {
        Tensor line = map(input(0), x -> x.mul(real("alpha", slope)).add(real("beta", 0.5f)));
        return ops.clip(line, scalar(0), scalar(1));
    }
}
