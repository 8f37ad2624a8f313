package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import java.util.List;
import java.util.Map;

/** The ops that find the greatest or least elements along an axis. */
final class Ordering {
    private Ordering() {}

    static void define(Operators table) {
        table.add("ArgMax", 1, "n", op -> leader(op, Reductions::argmax)).with("axis keepdims select_last_index");
        table.add("ArgMin", 1, "n", op -> leader(op, Reductions::argmin)).with("axis keepdims select_last_index");
        table.add("TopK", 1, "n i?!", Ordering::top)
                .with("axis k largest sorted")
                .outputs(2);
    }

    private static View leader(Operation op, Reducing.Along search) {
        View x = op.input(0);
        int[] axis = {op.axis(op.integer("axis", 0), x.rank())};
        int last = (int) x.shape(axis[0]) - 1;
        op.require(last >= 0, "axis " + axis[0] + " of " + x + " has no elements");
        View found;
        if (op.flag("select_last_index", false)) {
            View reversed = Gathering.picked(op, x, Map.of(axis[0], Gathering.table(op, last + 1L, i -> last - i)));
            found = op.map(Literals.scalar(last), Reducing.reduce(op, reversed, axis, search), Expr::sub);
        } else {
            found = Reducing.reduce(op, x, axis, search);
        }
        return op.typed(DataType.INT64, Reducing.kept(op, found, axis));
    }

    /** Sorts the indices by merging runs. Of equal elements the first comes first, and NaN is the greatest. */
    private static View top(Operation op) {
        int axis = op.axis(op.integer("axis", -1), op.input(0).rank());
        int[] order = Reshaping.last(axis, op.input(0).rank());
        View x = op.input(0).permuted(order);
        int count = op.has(1) ? op.integer(1) : op.integer("k");
        op.require(count >= 0 && count <= x.shape(-1), "it asks for " + count + " of " + x.shape(-1) + " elements");
        View rows = Reshaping.matrix(op, x, x.rank() - 1);
        Expr flip = Expr.of(op.flag("largest", true) ? 0 : -1);
        View keys = op.map(rows, v -> (v.isFloat() ? ordered(v.add(0f).toBits()) : v).xor(flip));
        View indices = Literals.list(Gathering.table(op, rows.shape(1), i -> i)).broadcastTo(rows.shape());
        for (int run = 1; run < rows.shape(1); run *= 2) {
            View moves = merged(op, keys, run);
            keys = Gathering.elements(op, keys, moves, 1);
            indices = Gathering.elements(op, indices, moves, 1);
        }
        View best = indices.slice(1, 0, count);
        long[] shape = Shapes.append(Shapes.leading(x, 1), count);
        op.give(1, DataType.INT64, op.reshape(best, shape).permuted(Shapes.inverse(order)));
        return op.reshape(Gathering.elements(op, rows, best, 1), shape).permuted(Shapes.inverse(order));
    }

    private static Expr ordered(Expr bits) {
        return bits.xor(bits.shiftRight(31).shiftRightUnsigned(1));
    }

    /**
     * Returns where each element comes from when neighbouring runs of falling keys are merged. Each place bisects for how
     * many of the elements before it are from the left run.
     */
    private static View merged(Operation op, View keys, int run) {
        Sketch sketch = op.sketch();
        List<Axis> axes = sketch.axes(keys.shape());
        Axis row = axes.getFirst();
        Axis place = axes.getLast();
        Input key = sketch.input(keys, axes);
        Expr length = sketch.element(Literals.scalar(run), List.of());
        Expr left = place.and(length.mul(-2));
        Expr right = left.add(length).min(place.extent());
        Expr end = right.add(length).min(place.extent());
        Expr before = place.sub(left);
        Expr steps = sketch.element(Literals.scalar(Integer.numberOfTrailingZeros(run) + 1), List.of());
        List<Expr> bounds = List.of(before.sub(end.sub(right)).max(Expr.of(0)), before.min(right.sub(left)));
        Expr taken = Range.of(sketch.fixed("step", Integer.SIZE), Expr.of(0), steps)
                .foldAll(bounds, held -> {
                    Expr low = held.getFirst();
                    Expr high = held.getLast();
                    Expr middle = low.add(high).shiftRight(1);
                    Expr more = low.lt(high)
                            .and(key.clampedAt(row, left.add(middle))
                                    .ge(key.clampedAt(
                                            row, right.add(before).sub(middle).sub(1))));
                    return List.of(Expr.select(more, middle.add(1), low), Expr.select(more, high, middle));
                })
                .getFirst();
        Expr first = left.add(taken);
        Expr second = right.add(before).sub(taken);
        Expr fromLeft =
                second.ge(end).or(first.lt(right).and(key.clampedAt(row, first).ge(key.clampedAt(row, second))));
        return sketch.result(axes, Expr.select(fromLeft, first, second));
    }
}
