package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.Tensor;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Reductions and running sums. */
final class Reducing {
    /** Reduces at least one axis, as {@link Ops#sum(Tensor, boolean, int...)} does. */
    private interface Reduction {
        Tensor of(OnnxNode node, Tensor x, boolean keepDims, int[] axes);
    }

    private static final Reduction MEAN = (node, x, keep, axes) -> node.ops().mean(x, keep, axes);
    private static final Reduction MAX =
            (node, x, keep, axes) -> bounded(node, node.ops().max(x, keep, axes));

    private Reducing() {}

    static void define(Operators table) {
        add(table, "ReduceSum", NUMBER, (node, x, keep, axes) -> node.ops().sum(x, keep, axes));
        add(table, "ReduceProd", NUMBER, (node, x, keep, axes) -> node.ops().prod(x, keep, axes));
        add(table, "ReduceMean", FLOAT, MEAN);
        add(table, "ReduceMax", ANY, MAX);
        add(
                table,
                "ReduceMin",
                ANY,
                (node, x, keep, axes) -> bounded(node, node.ops().min(x, keep, axes)));
        add(table, "ReduceL1", NUMBER, fold((k, v) -> Reductions.sum(k, v.abs())));
        add(table, "ReduceL2", FLOAT, fold((k, v) -> Reductions.dot(k, v, v).sqrt()));
        add(table, "ReduceSumSquare", NUMBER, fold((k, v) -> Reductions.sum(k, v.mul(v))));
        add(table, "ReduceLogSum", FLOAT, fold((k, v) -> Functions.log(Reductions.sum(k, v))));
        add(table, "ReduceLogSumExp", FLOAT, (node, x, keep, axes) -> {
            Tensor peak = Normalizing.finitePeak(node, x, axes);
            Tensor all = node.ops().add(Normalizing.logSumExp(node, node.ops().subtract(x, peak), axes), peak);
            return keep
                    ? all
                    : all.reshape(IntStream.range(0, x.rank())
                            .filter(d -> IntStream.of(axes).allMatch(axis -> axis != d))
                            .mapToObj(x::dim)
                            .toList());
        });
        table.add("GlobalAveragePool", 1, node -> reduce(node, MEAN, from(2, node.input(0))))
                .takes(FLOAT);
        table.add("GlobalMaxPool", 1, node -> reduce(node, MAX, from(2, node.input(0))))
                .takes(FLOAT);
        table.add("CumSum", 11, Reducing::cumulative)
                .takes(NUMBER, INDEX.decidesShape())
                .attributes("exclusive", "reverse");
    }

    private static void add(Operators table, String name, InputRule data, Reduction reduction) {
        Function<OnnxNode, Tensor> mapping = node -> {
            int[] axes = node.integers(1, "axes");
            boolean all = axes.length == 0 && !node.flag("noop_with_empty_axes", false);
            return reduce(node, reduction, all ? from(0, node.input(0)) : axes);
        };
        table.add(name, 1, mapping)
                .takes(data, INDEX.optional().decidesShape())
                .attributes("axes", "keepdims", "noop_with_empty_axes");
    }

    static int[] from(int first, Tensor x) {
        return IntStream.range(first, x.rank()).toArray();
    }

    /** With no axes, each element is reduced by itself, so that a sum of squares still squares it. */
    private static Tensor reduce(OnnxNode node, Reduction reduction, int[] axes) {
        Tensor x = node.input(0);
        return axes.length > 0
                ? reduction.of(node, x, node.flag("keepdims", true), node.axes(axes, x.rank()))
                : reduction
                        .of(node, Reshaping.matrix(node, x, x.rank()), false, new int[] {1})
                        .reshape(x.dims());
    }

    private static Reduction fold(BiFunction<Axis, Expr, Expr> fold) {
        return (node, x, keep, axes) -> node.ops().reduce("reduce", x, fold, keep, axes);
    }

    /** An extreme of no bools is a bound of the integers that hold them. */
    private static Tensor bounded(OnnxNode node, Tensor extreme) {
        return node.type(0) == DataType.BOOL ? node.map(extreme, v -> v.gt(0)) : extreme;
    }

    private static Tensor cumulative(OnnxNode node) {
        int axis = node.axis(node.integer(1), node.input(0).rank());
        UnaryOperator<Tensor> turn =
                x -> node.flag("reverse", false) ? node.ops().flip(x, axis) : x;
        return turn.apply(node.ops().cumsum(turn.apply(node.input(0)), axis, node.flag("exclusive", false)));
    }
}
