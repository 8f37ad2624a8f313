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

/** Reductions, and searches for the greatest or least elements. */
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
        add(table, "ReduceSum", ANY_NUMBER, Ops::sum);
        add(table, "ReduceProd", ANY_NUMBER, Ops::prod);
        add(table, "ReduceL1", NUMBER, L1);
        add(table, "ReduceSumSquare", ANY_NUMBER, folding((k, v) -> Reductions.sum(k, v.mul(v))));
        add(table, "ReduceMean", NUMBER, inFloats(Ops::mean));
        add(table, "ReduceL2", NUMBER, inFloats(L2));
        add(table, "ReduceLogSum", NUMBER, inFloats((ops, x, keep, axes) -> ops.log(ops.sum(x, keep, axes))));
        add(table, "ReduceLogSumExp", NUMBER, inFloats(Ops::logSumExp));
        InputRule comparable = ANY.except(DataType::isNarrow);
        reading(table.add("ReduceMax", 1, node -> node.extreme(Ops::max)), comparable);
        reading(table.add("ReduceMin", 1, node -> node.extreme(Ops::min)), comparable);
        table.add("GlobalAveragePool", 1, node -> node.reduce(node.input(0), Ops::mean, node.from(2)))
                .takes(ANY_FLOAT);
        table.add("GlobalMaxPool", 1, node -> node.reduce(node.input(0), Ops::max, node.from(2)))
                .takes(ANY_FLOAT);
        for (String name : List.of("ArgMax", "ArgMin")) {
            table.add(name, 1, node -> node.search(name.equals("ArgMax") ? Ops::argmax : Ops::argmin))
                    .takes(ANY_NUMBER)
                    .reads("axis", "keepdims", "select_last_index")
                    .gives(_ -> DataType.INT64);
        }
        table.add("TopK", 1, Reducing::top)
                .takes(ANY_NUMBER, SIZES.optional())
                .reads("axis", "k", "largest", "sorted")
                .outputs(2);
    }

    private static void add(Section<Reducing> table, String name, InputRule data, Reduction reduction) {
        reading(table.add(name, 1, node -> node.reduce(node.input(0), reduction, node.reducedAxes())), data);
    }

    private static void reading(Operator<?> operator, InputRule data) {
        operator.takes(data, SIZES.optional()).reads("axes", "keepdims", "noop_with_empty_axes");
    }

    private static Reduction folding(BiFunction<Axis, Expr, Expr> fold) {
        return (ops, x, keep, axes) -> ops.reduce("reduce", x, fold, keep, axes);
    }

    /** Integers are reduced in f64, and the result goes towards zero. */
    private static Reduction inFloats(Reduction reduction) {
        return (ops, x, keep, axes) ->
                reduction.of(ops, x.type().isFloat() ? x : ops.convert(x, ElementType.F64), keep, axes);
    }

    private Tensor extreme(Reduction reduction) {
        return ordered(reduce(ordered(input(0)), reduction, reducedAxes()));
    }

    private int[] reducedAxes() {
        int[] axes = axes(integers(1, "axes"));
        return axes.length == 0 && !flag("noop_with_empty_axes", false) ? from(0) : axes;
    }

    /** With no axes, each element is reduced by itself, so that a sum of squares still squares it. */
    private Tensor reduce(Tensor x, Reduction reduction, int[] axes) {
        Tensor y = axes.length > 0
                ? reduction.of(ops, x, flag("keepdims", true), axes)
                : reduction.of(ops, matrix(x, x.rank()), false, 1).reshape(x.dims());
        // An extreme of no bools is a bound of the integers that hold them.
        return type(0) == DataType.BOOL ? map(y, v -> v.gt(0)) : y;
    }

    private Tensor search(Reduction search) {
        Tensor x = ordered(flag("select_last_index", false) ? ops.flip(input(0), axis(0)) : input(0));
        Tensor found = convert(search.of(ops, x, flag("keepdims", true), axis(0)), ElementType.I64);
        Tensor last = ops.vectorOf(List.of(x.dim(axis(0)).plus(-1)));
        return flag("select_last_index", false) ? ops.subtract(last.reshape(), found) : found;
    }

    private Tensor top() {
        List<Dim> k = dims(1, "k");
        require(k.size() == 1, "its k must be one number");
        TopK found = ops.topK(ordered(input(0)), k.getFirst(), axis(-1), flag("largest", true));
        give(1, DataType.INT64, found.indices());
        return ordered(found.values());
    }
}
