package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/** Running sums and products along one axis. */
final class Accumulating extends OnnxNode {
    Accumulating(OnnxNode node) {
        super(node);
    }

    static void define(Section<Accumulating> table) {
        table.add("CumSum", 11, Accumulating::sums).takes(ANY_NUMBER, SIZES).reads("exclusive", "reverse");
        table.add("CumProd", 26, Accumulating::products)
                .takes(ANY_NUMBER, SIZES)
                .reads("exclusive", "reverse");
        table.add(
                        "LogCumSumExp",
                        29,
                        node -> node.scan(node.input(0), node.axis(0), Float.NEGATIVE_INFINITY, Formulas::logAddExp))
                .takes(ANY_FLOAT)
                .reads("axis");
    }

    private int givenAxis() {
        var _ = single(1);
        return axes(integers(1, "axis"))[0];
    }

    private Tensor turned(Tensor x) {
        return flag("reverse", false) ? ops.flip(x, givenAxis()) : x;
    }

    private Tensor sums() {
        return turned(ops.cumsum(turned(input(0)), givenAxis(), flag("exclusive", false)));
    }

    private Tensor products() {
        return turned(scan(turned(input(0)), givenAxis(), 1, Expr::mul));
    }

    private Tensor scan(Tensor x, int axis, float neutral, BinaryOperator<Expr> join) {
        List<Axis> axes = List.of(Axis.dynamic("outer"), Axis.dynamic("place"), Axis.dynamic("inner"));
        Expr initial = Expr.of(neutral).to(x.type().scalarType());
        Expr place = axes.get(1).sub(flag("exclusive", false) ? 1 : 0);
        Expr term = Input.of("x", x.type(), axes).atOr(initial, axes.getFirst(), place, axes.getLast());
        Algorithm scan =
                Algorithm.of(proto.op(), axes, Range.of(axes.get(1)).scan(initial, held -> join.apply(held, term)));
        Tensor lines = reshape(x, List.of(span(x, 0, axis), x.dim(axis), span(x, axis + 1, x.rank())));
        return reshape(applied(scan, Map.of("x", lines)).getFirst(), x.dims());
    }
}
