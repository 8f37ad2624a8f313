package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.KernelBuilder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The ops that look elements up by index. */
final class Gathering {
    private Gathering() {}

    static void define(Operators table) {
        table.add("Gather", 1, "a> i", Gathering::gather).with("axis");
        table.add("GatherElements", 11, "a i", op -> {
                    int axis = op.axis(op.integer("axis", 0), op.input(0).rank());
                    return elements(
                            op,
                            op.input(0),
                            checked(op, op.input(1), op.input(0).shape(axis)),
                            axis);
                })
                .with("axis");
        table.add("GatherND", 11, "a i", Gathering::gatherNd).with("batch_dims");
        table.add("ScatterND", 11, "a i! =", Gathering::scatterNd).with("reduction=none");
        table.add("OneHot", 11, "n n! a", Gathering::oneHot).with("axis");
    }

    /** Returns indices that are worked out on the host. */
    static int[] table(Operation op, long count, LongUnaryOperator index) {
        op.require(count >= 0, "an axis would have the extent " + count);
        op.requireListable(count);
        return LongStream.range(0, count).map(index).mapToInt(Math::toIntExact).toArray();
    }

    /** Returns {@code x} with some of its axes looked up through tables. */
    static View picked(Operation op, View x, Map<Integer, int[]> tables) {
        if (tables.isEmpty()) {
            return x;
        }
        KernelBuilder sketch = op.sketch();
        List<Axis> own = sketch.axes(x.shape());
        List<Axis> axes = new ArrayList<>(own);
        Expr[] index = Shapes.index(own);
        new TreeMap<>(tables).forEach((d, table) -> {
            axes.set(d, sketch.axis(table.length));
            index[d] = sketch.element(Literals.list(table), List.of(axes.get(d)));
        });
        return sketch.result(axes, sketch.input(x, own).at(index), Shapes.memoryOrder(x));
    }

    /** Returns indices into an axis, which the run must find in range. */
    private static View checked(Operation op, View indices, long extent) {
        String problem = "an index is outside an axis of " + extent + " elements";
        op.require(extent > 0 || indices.size() == 0, problem);
        op.forbid(
                op.map(
                        indices,
                        Literals.scalar((int) extent),
                        (index, bound) -> index.ge(bound).or(index.lt(bound.neg()))),
                problem);
        return indices;
    }

    private static Expr forwards(Expr index, Axis axis) {
        return Expr.select(index.lt(Expr.of(0)), index.add(axis.extent()), index);
    }

    private static View gather(Operation op) {
        View x = op.input(0);
        View indices = op.input(1);
        int axis = op.axis(op.integer("axis", 0), x.rank());
        long extent = x.shape(axis);
        long[] shape = Views.checked(Shapes.append(
                Shapes.append(Arrays.copyOf(x.shape(), axis), indices.shape()),
                Arrays.copyOfRange(x.shape(), axis + 1, x.rank())));
        if (op.value(1).known() && indices.size() == 1) {
            long index = op.integer(1);
            op.require(
                    index >= -extent && index < extent,
                    "the index " + index + " is outside an axis of " + extent + " elements");
            long from = Math.floorMod(index, extent);
            return x.slice(axis, from, from + 1).reshape(shape);
        }
        KernelBuilder sketch = op.sketch();
        List<Axis> own = sketch.axes(x.shape());
        List<Axis> axes = new ArrayList<>(own);
        axes.set(axis, sketch.axis(indices.size()));
        Expr[] index = Shapes.index(own);
        index[axis] = forwards(
                sketch.element(checked(op, op.reshape(indices, indices.size()), extent), List.of(axes.get(axis))),
                own.get(axis));
        return sketch.result(axes, sketch.input(x, own).at(index)).reshape(shape);
    }

    /** Returns, for each of {@code indices}, the element of {@code x} in its place, but at that index along {@code axis}. */
    static View elements(Operation op, View x, View indices, int axis) {
        op.require(
                indices.rank() == x.rank()
                        && IntStream.range(0, x.rank()).allMatch(d -> d == axis || indices.shape(d) <= x.shape(d)),
                "the indices " + indices + " do not fit " + x);
        KernelBuilder sketch = op.sketch();
        List<Axis> axes = sketch.axes(indices.shape());
        List<Axis> own = new ArrayList<>(axes);
        own.set(axis, sketch.axis(x.shape(axis)));
        View part = x;
        for (int d = 0; d < x.rank(); d++) {
            part = d == axis ? part : part.slice(d, 0, indices.shape(d));
        }
        Expr[] index = Shapes.index(axes);
        index[axis] = forwards(sketch.element(indices, axes), own.get(axis));
        return sketch.result(axes, sketch.input(part, own).at(index));
    }

    private static View gatherNd(Operation op) {
        View x = op.input(0);
        View indices = op.input(1);
        int batch = op.integer("batch_dims", 0);
        op.require(
                batch >= 0
                        && batch < indices.rank()
                        && batch + indices.shape(-1) <= x.rank()
                        && Arrays.equals(x.shape(), 0, batch, indices.shape(), 0, batch),
                "the indices " + indices + " do not fit " + x);
        int depth = (int) indices.shape(-1);
        long[] leading = Shapes.leading(indices, 1);
        KernelBuilder sketch = op.sketch();
        List<Axis> own = sketch.axes(x.shape());
        List<Axis> places = new ArrayList<>(own.subList(0, batch));
        places.addAll(sketch.axes(Arrays.copyOfRange(leading, batch, leading.length)));
        Expr[] index = Shapes.index(own);
        for (int d = batch; d < batch + depth; d++) {
            View column = indices.slice(-1, d - batch, d - batch + 1L).reshape(leading);
            index[d] = forwards(sketch.element(checked(op, column, x.shape(d)), places), own.get(d));
        }
        places.addAll(own.subList(batch + depth, own.size()));
        return sketch.result(places, sketch.input(x, own).at(index));
    }

    /** The indices are known, so each row can look up the update that it takes, if any. */
    private static View scatterNd(Operation op) {

        View x = op.input(0);
        View indices = op.input(1);
        op.require(
                indices.rank() > 0 && indices.shape(-1) > 0 && indices.shape(-1) <= x.rank(),
                "the indices " + indices + " do not fit " + x);
        int depth = (int) indices.shape(-1);
        op.require(
                Arrays.equals(
                        op.input(2).shape(),
                        Shapes.append(Shapes.leading(indices, 1), Arrays.copyOfRange(x.shape(), depth, x.rank()))),
                "the updates " + op.input(2) + " do not fit " + x + " and the indices " + indices);
        View rows = Reshaping.matrix(op, x, depth);
        int[] places = op.integers(1);
        int[] sources = table(op, rows.shape(0), row -> row);
        for (int update = 0; update < places.length / depth; update++) {
            long row = 0;
            for (int d = 0; d < depth; d++) {
                int index = places[update * depth + d];
                if (index < -x.shape(d) || index >= x.shape(d)) {
                    throw View.invalid("the index " + index + " is outside axis " + d + " of " + x);
                }
                row = row * x.shape(d) + Math.floorMod(index, x.shape(d));
            }
            sources[(int) row] = sources.length + update;
        }
        View both = Slicing.concat(op, List.of(rows, Reshaping.matrix(op, op.input(2), indices.rank() - 1)), 0);
        return op.reshape(picked(op, both, Map.of(0, sources)), x.shape());
    }

    private static View oneHot(Operation op) {
        View indices = op.input(0);
        int axis = op.axis(op.integer("axis", -1), indices.rank() + 1);
        long depth = op.type(1).isFloat() ? (long) op.single(1).toFloatArray()[0] : op.integer(1);
        Views.checked(Shapes.append(indices.shape(), depth));
        View values = op.reshape(op.input(2), 2);
        KernelBuilder sketch = op.sketch();
        List<Axis> axes = sketch.axes(indices.shape());
        Axis place = sketch.axis(depth);
        Expr hot = forwards(sketch.element(indices, axes).toInt(), place).eq(place);
        Input both = sketch.input(values, List.of(sketch.fixed("state", 2)));
        axes.add(axis, place);
        return op.typed(op.type(2), sketch.result(axes, Expr.select(hot, both.at(Expr.of(1)), both.at(Expr.of(0)))));
    }
}
