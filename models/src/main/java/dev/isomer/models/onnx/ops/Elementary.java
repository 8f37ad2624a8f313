package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.UnaryOperator;

/** Roots, and the exponential, trigonometric and hyperbolic functions with their inverses. */
final class Elementary extends OnnxNode {
    Elementary(OnnxNode node) {
        super(node);
    }

    static void define(Section<Elementary> table) {
        table.unary("Reciprocal", 6, Ops::reciprocal).takes(ANY_FLOAT);
        table.unary("Sqrt", 6, Ops::sqrt).takes(ANY_FLOAT);
        table.unary("Exp", 6, Ops::exp).takes(ANY_FLOAT);
        table.unary("Log", 6, Ops::log).takes(ANY_FLOAT);
        table.add("Tanh", 6, node -> node.byWidth(node.input(0), Ops::tanh, Formulas::tanh))
                .takes(ANY_FLOAT);
        table.add("Erf", 9, Elementary::erf).takes(NUMBER);
        table.add("Sin", 7, node -> node.ops.sin(node.angles())).takes(ANY_FLOAT);
        table.add("Cos", 7, node -> node.ops.cos(node.angles())).takes(ANY_FLOAT);
        table.add("Tan", 7, node -> node.ops.tan(node.angles())).takes(ANY_FLOAT);
        formula(table, "Expm1", 29, Formulas::expm1);
        formula(table, "Log1p", 29, Formulas::log1p);
        formula(table, "Asin", 7, x -> Functions.atan2(x, Formulas.otherLeg(x)));
        formula(table, "Acos", 7, x -> Functions.atan2(Formulas.otherLeg(x), x));
        formula(table, "Atan", 7, x -> Functions.atan2(x, 1));
        formula(table, "Sinh", 9, Formulas::sinh);
        formula(table, "Cosh", 9, Formulas::cosh);
        formula(table, "Asinh", 9, Formulas::asinh);
        formula(table, "Acosh", 9, Formulas::acosh);
        formula(table, "Atanh", 9, Formulas::atanh);
    }

    private static void formula(Section<Elementary> table, String name, int since, UnaryOperator<Expr> formula) {
        table.add(name, since, node -> node.map(node.input(0), formula)).takes(ANY_FLOAT);
    }

    private Tensor erf() {
        return byWidth(type(0).isFloat() ? input(0) : map(input(0), Expr::toFloat), Ops::erf, Formulas::erf);
    }

    private Tensor angles() {
        double largest = type(0) == DataType.FLOAT64 ? Functions.LARGEST_F64_ANGLE : Functions.LARGEST_ANGLE;
        Tensor fits = map(ops.abs(input(0)), x -> select(x.lt(Double.POSITIVE_INFINITY), x.le(largest), 1));
        String problem = ": an angle is beyond 2^" + Math.getExponent(largest) + ", the largest that is supported";
        // Checking one number costs nothing, and leaves the angles free to fuse with what follows.
        Tensor all = ops.min(fits);
        return map(input(0), ops.checked(all, all, proto + problem), (x, passed) -> select(passed, x, 0));
    }
}
