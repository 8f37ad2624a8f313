package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Layout;
import dev.isomer.tensor.ops.Recipe;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Reductions. The reduced axes count as one, in row-major order, so a float sum has the library's order along it. */
final class Reducing {
    /** Reduces one axis of an element. */
    interface Along {
        Expr over(Axis axis, Expr element);
    }

    /** Reduces some axes of a tensor, and leaves them with the extent 1. */
    private interface Reduction {
        View of(Operation op, View x, int[] axes);
    }

    private static final int ORDER_FREE_WIDTH = 64;

    private Reducing() {}

    static void define(Operators table) {
        reduction(table, "ReduceSum", "n", (op, x, axes) -> exact(op, x, axes, Reductions::sum));
        reduction(table, "ReduceL1", "n", (op, x, axes) -> exact(op, x, axes, (k, v) -> Reductions.sum(k, v.abs())));
        reduction(
                table,
                "ReduceSumSquare",
                "n",
                (op, x, axes) -> exact(op, x, axes, (k, v) -> Reductions.sum(k, v.mul(v))));
        reduction(
                table,
                "ReduceProd",
                "n",
                (op, x, axes) ->
                        exact(op, x, axes, (k, v) -> Range.of(k).fold(Literals.like(v, 1), product -> product.mul(v))));
        reduction(table, "ReduceMean", "f", Reducing::mean);
        reduction(
                table,
                "ReduceL2",
                "f",
                (op, x, axes) ->
                        reduce(op, x, axes, (k, v) -> Reductions.dot(k, v, v).sqrt()));
        reduction(
                table,
                "ReduceLogSum",
                "f",
                (op, x, axes) -> reduce(op, x, axes, (k, v) -> Functions.log(Reductions.sum(k, v))));
        reduction(table, "ReduceLogSumExp", "f", (op, x, axes) -> {
            View peak = finitePeak(op, x, axes);
            return op.map(logSumExp(op, op.map(x, peak, Expr::sub), axes), peak, Expr::add);
        });
        reduction(table, "ReduceMax", "a", (op, x, axes) -> bounded(op, x, axes, true));
        reduction(table, "ReduceMin", "a", (op, x, axes) -> bounded(op, x, axes, false));
        table.add("GlobalAveragePool", 1, "f", op -> mean(op, op.input(0), from(2, op.input(0))));
        table.add("GlobalMaxPool", 1, "f", op -> reduce(op, op.input(0), from(2, op.input(0)), extreme(true)));
        table.add("CumSum", 11, "n i!", Reducing::cumulative).with("exclusive reverse");
    }

    private static void reduction(Operators table, String name, String types, Reduction body) {
        table.add(name, 1, types + " i?!", op -> {
                    int[] axes = axes(op);
                    return kept(op, body.of(op, op.input(0), axes), axes);
                })
                .with("axes keepdims noop_with_empty_axes");
    }

    /** Returns the axes that a node reduces, in order. */
    static int[] axes(Operation op) {
        int[] axes = op.axes(op.integers(1, "axes"), op.input(0).rank());
        Arrays.sort(axes);
        return axes.length > 0 || op.flag("noop_with_empty_axes", false) ? axes : from(0, op.input(0));
    }

    static int[] from(int first, View x) {
        return IntStream.range(first, x.rank()).toArray();
    }

    private static IntStream others(int[] axes, View x) {
        return IntStream.range(0, x.rank()).filter(d -> Arrays.binarySearch(axes, d) < 0);
    }

    /** Drops the reduced axes, unless the node keeps them. */
    static View kept(Operation op, View result, int[] axes) {
        return op.flag("keepdims", true)
                ? result
                : result.reshape(others(axes, result).mapToLong(result::shape).toArray());
    }

    static Expr mean(Axis axis, Expr element) {
        return Reductions.sum(axis, element).div(axis.extent().toFloat());
    }

    /** Unlike a sketch, it builds its algorithm only when it is compiled. The means of an exported layer norm are traced and dropped. */
    private record Mean(Layout x) implements Recipe {
        @Override
        public Algorithm algorithm() {
            List<Axis> all = Shapes.dynamicAxes(x.strides().size());
            Expr element = x.input("x", all).at(Shapes.index(all));
            return Algorithm.of("mean", Stage.of("y", all.subList(0, all.size() - 1), mean(all.getLast(), element)));
        }
    }

    static View mean(Operation op, View x, int[] axes) {
        return alongLines(op, x, axes, lines -> {
            View y = op.ops().result(ElementType.F32, Shapes.leading(lines, 1), false);
            return op.submit(new Call(new Mean(Layout.of(lines)), Map.of("x", lines, "y", y), Map.of(), y), lines);
        });
    }

    /** Reduces {@code axes}, which are in order, and leaves them with the extent 1. */
    static View reduce(Operation op, View x, int[] axes, Along fold) {
        return alongLines(op, x, axes, lines -> {
            Sketch sketch = op.sketch();
            List<Axis> all = sketch.axes(lines.shape());
            return sketch.result(all.subList(0, all.size() - 1), fold.over(all.getLast(), sketch.element(lines, all)));
        });
    }

    /** Applies what reduces the last dimension, to a view that has {@code axes} as that one. */
    private static View alongLines(Operation op, View x, int[] axes, UnaryOperator<View> reduction) {
        long[] shape = x.shape();
        int[] order = new int[shape.length];
        long[] lines = new long[shape.length + 1];
        int kept = 0;
        int rows = 0;
        long terms = 1;
        for (int d = 0; d < shape.length; d++) {
            if (Arrays.binarySearch(axes, d) >= 0) {
                terms *= shape[d];
                shape[d] = 1;
            } else {
                order[kept++] = d;
            }
            if (shape[d] != 1) {
                lines[rows++] = shape[d];
            }
        }
        System.arraycopy(axes, 0, order, kept, axes.length);
        lines[rows] = terms;
        return reduction
                .apply(op.reshape(x.permuted(order), Arrays.copyOf(lines, rows + 1)))
                .reshape(shape);
    }

    private static View exact(Operation op, View x, int[] axes, Along fold) {
        View result = reduce(op, x, axes, fold);
        return op.type(0) != DataType.INT64
                ? result
                : op.unwrapped(result, reduce(op, x, axes, (k, v) -> fold.over(k, v.toFloat())));
    }

    private static Along extreme(boolean greatest) {
        return (axis, element) -> {
            Expr none = element.isFloat()
                    ? Expr.of(greatest ? Float.NEGATIVE_INFINITY : Float.POSITIVE_INFINITY)
                    : Expr.of(greatest ? Integer.MIN_VALUE : Integer.MAX_VALUE);
            return Range.of(axis).fold(none, best -> greatest ? best.max(element) : best.min(element));
        };
    }

    /** Returns the greatest or the least of all elements, as a scalar. The order is free, so vectors take columns first. */
    static View extreme(Operation op, View x, boolean greatest) {
        long width = x.size() > 16 * ORDER_FREE_WIDTH ? Math.min(ORDER_FREE_WIDTH, Long.lowestOneBit(x.size())) : 1;
        View rows = op.reshape(x.permuted(Shapes.memoryOrder(x)), x.size() / width, width);
        View columns = reduce(op, rows, new int[] {0}, extreme(greatest));
        return (width == 1 ? columns : reduce(op, columns, new int[] {1}, extreme(greatest))).reshape();
    }

    /** With no terms, an integer's result is the bound of its own type. */
    private static View bounded(Operation op, View x, int[] axes, boolean greatest) {
        View result = reduce(op, x, axes, extreme(greatest));
        if (x.size() > 0 || x.type().isFloat() || result.size() == 0) {
            return result;
        }
        op.require(
                op.type(0) != DataType.INT64,
                "with no terms, its result does not fit in the 32 bits that integers have");
        return Literals.scalar(greatest ? StorageTypes.least(op.type(0)) : StorageTypes.greatest(op.type(0)))
                .broadcastTo(result.shape());
    }

    /** Returns what to subtract before {@code exp}. */
    static View finitePeak(Operation op, View x, int[] axes) {
        return op.map(
                reduce(op, x, axes, extreme(true)),
                peak -> Expr.select(peak.abs().le(Expr.of(Float.MAX_VALUE)), peak, Expr.of(0f)));
    }

    static View logSumExp(Operation op, View x, int[] axes) {
        return reduce(op, x, axes, (k, v) -> Functions.log(Reductions.sum(k, Functions.exp(v))));
    }

    private static View cumulative(Operation op) {
        int axis = op.axis(op.integer(1), op.input(0).rank());
        int[] order = Reshaping.last(axis, op.input(0).rank());
        View x = op.input(0).permuted(order);
        long length = x.shape(-1);
        Map<Integer, int[]> turn =
                op.flag("reverse", false) ? Map.of(1, Gathering.table(op, length, i -> length - 1 - i)) : Map.of();
        View rows = Gathering.picked(op, Reshaping.matrix(op, x, x.rank() - 1), turn);
        int own = op.flag("exclusive", false) ? 0 : 1;
        View sums = prefixes(op, rows, own);
        if (op.type(0) == DataType.INT64) {
            sums = op.unwrapped(sums, prefixes(op, op.stored(rows, ElementType.F32), own));
        }
        return op.reshape(Gathering.picked(op, sums, turn), x.shape()).permuted(Shapes.inverse(order));
    }

    /** Sums each row up to each place: within its block, and then over the blocks before. {@code own} is 1 to count the place. */
    private static View prefixes(Operation op, View rows, int own) {
        long blocks = Math.ceilDiv(rows.shape(1), Reductions.BLOCK);
        Sketch sketch = op.sketch();
        List<Axis> axes = sketch.axes(rows.shape());
        Axis place = axes.getLast();
        Expr block = place.div(Reductions.BLOCK);
        Expr sum = within(
                sketch,
                sketch.input(rows, axes),
                axes.getFirst(),
                block,
                place.mod(Reductions.BLOCK).add(own));
        if (blocks > 1) {
            Sketch whole = op.sketch();
            List<Axis> given = whole.axes(rows.shape());
            List<Axis> parts = List.of(given.getFirst(), whole.axis(blocks));
            View totals = whole.result(
                    parts,
                    within(
                            whole,
                            whole.input(rows, given),
                            parts.getFirst(),
                            parts.getLast(),
                            Expr.of(Reductions.BLOCK)));
            sum = sketch.input(prefixes(op, totals, 0), List.of(axes.getFirst(), sketch.axis(blocks)))
                    .clampedAt(axes.getFirst(), block)
                    .add(sum);
        }
        return sketch.result(axes, sum);
    }

    private static Expr within(Sketch sketch, Input rows, Axis row, Expr block, Expr count) {
        Axis step = sketch.fixed("step", Reductions.BLOCK);
        Expr term = rows.clampedAt(row, block.mul(Reductions.BLOCK).add(step));
        return Range.of(step, Expr.of(0), count).fold(Literals.like(term, 0), sum -> sum.add(term));
    }
}
