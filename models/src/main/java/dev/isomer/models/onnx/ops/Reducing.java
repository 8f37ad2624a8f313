package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import java.util.List;
import java.util.function.BiFunction;

/** Reductions, running sums, and searches for the greatest or least elements. */
final class Reducing extends OnnxNode {
    /** Reduces at least one axis, as {@link Ops#sum(Tensor, boolean, int...)} does. */
    interface Reduction {
        Tensor of(Ops ops, Tensor x, boolean keepDims, int... axes);
    }

    static final Reduction L1 = folding((k, v) -> Reductions.sum(k, v.abs()));
    static final Reduction L2 = folding((k, v) -> Reductions.dot(k, v, v).sqrt());

    Reducing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Reducing> table) {
        add(table, "ReduceSum", NUMBER, Ops::sum);
        add(table, "ReduceProd", NUMBER, Ops::prod);
        add(table, "ReduceMean", FLOAT, Ops::mean);
        add(table, "ReduceMax", ANY, Ops::max);
        add(table, "ReduceMin", ANY, Ops::min);
        add(table, "ReduceL1", NUMBER, L1);
        add(table, "ReduceL2", FLOAT, L2);
        add(table, "ReduceSumSquare", NUMBER, folding((k, v) -> Reductions.sum(k, v.mul(v))));
        add(table, "ReduceLogSum", FLOAT, (ops, x, keep, axes) -> ops.log(ops.sum(x, keep, axes)));
        add(table, "ReduceLogSumExp", FLOAT, Ops::logSumExp);
        table.add("GlobalAveragePool", 1, node -> node.reduce(Ops::mean, node.from(2)));
        table.add("GlobalMaxPool", 1, node -> node.reduce(Ops::max, node.from(2)));
        table.add("CumSum", 11, Reducing::cumulative).takes(NUMBER, SIZES).reads("exclusive", "reverse");
        for (String name : List.of("ArgMax", "ArgMin")) {
            table.add(name, 1, node -> node.search(name.equals("ArgMax") ? Ops::argmax : Ops::argmin))
                    .takes(NUMBER)
                    .reads("axis", "keepdims", "select_last_index")
                    .gives(_ -> DataType.INT64);
        }
        table.add("TopK", 1, Reducing::top)
                .takes(NUMBER, SIZES.optional())
                .reads("axis", "k", "largest", "sorted")
                .outputs(2);
    }

    private static void add(Section<Reducing> table, String name, InputRule data, Reduction reduction) {
        Operator<?> operator = table.add(name, 1, node -> node.reduce(reduction, node.reducedAxes()));
        operator.takes(data, SIZES.optional()).reads("axes", "keepdims", "noop_with_empty_axes");
    }

    private static Reduction folding(BiFunction<Axis, Expr, Expr> fold) {
        return (ops, x, keep, axes) -> ops.reduce("reduce", x, fold, keep, axes);
    }

    private int[] reducedAxes() {
        int[] axes = axes(integers(1, "axes"));
        return axes.length == 0 && !flag("noop_with_empty_axes", false) ? from(0) : axes;
    }

    /** With no axes, each element is reduced by itself, so that a sum of squares still squares it. */
    private Tensor reduce(Reduction reduction, int[] axes) {
        Tensor x = input(0);
        Tensor y = axes.length > 0
                ? reduction.of(ops, x, flag("keepdims", true), axes)
                : reduction.of(ops, matrix(x, x.rank()), false, 1).reshape(x.dims());
        // An extreme of no bools is a bound of the integers that hold them.
        return type(0) == DataType.BOOL ? map(y, v -> v.gt(0)) : y;
    }

    private Tensor turned(Tensor x, int axis, String attribute) {
        return flag(attribute, false) ? ops.flip(x, axis) : x;
    }

    private Tensor cumulative() {
        var _ = single(1);
        int axis = axes(integers(1, "axis"))[0];
        return turned(ops.cumsum(turned(input(0), axis, "reverse"), axis, flag("exclusive", false)), axis, "reverse");
    }

    private Tensor search(Reduction search) {
        Tensor x = turned(input(0), axis(0), "select_last_index");
        Tensor found = convert(search.of(ops, x, flag("keepdims", true), axis(0)), ElementType.I64);
        Tensor last = ops.vectorOf(List.of(x.dim(axis(0)).plus(-1)));
        return flag("select_last_index", false) ? ops.subtract(last.reshape(), found) : found;
    }

    private Tensor top() {
        List<Dim> k = dims(1, "k");
        require(k.size() == 1, "its k must be one number");
        TopK found = ops.topK(input(0), k.getFirst(), axis(-1), flag("largest", true));
        give(1, DataType.INT64, found.indices());
        return found.values();
    }
}
