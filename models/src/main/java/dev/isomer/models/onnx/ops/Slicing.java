package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.PointwiseTerm;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/** The ops that cut, join and extend tensors along their axes. */
final class Slicing {
    private Slicing() {}

    static void define(Operators table) {
        table.add(
                        "Concat",
                        4,
                        "a> =*>",
                        op -> concat(
                                op,
                                op.inputs(),
                                op.axis(op.integer("axis"), op.input(0).rank())))
                .with("axis");
        table.add("Split", 2, "a i?!", Slicing::split)
                .with("axis split num_outputs")
                .outputs(Integer.MAX_VALUE);
        table.add("Slice", 1, "a> i?!~ i?!~ i?! i?!~", Slicing::slice).with("starts ends axes");
        table.add("Pad", 2, "a i?! =? i?!", Slicing::pad).with("mode=constant|reflect|edge|wrap pads value");
        table.add("Tile", 6, "a i!", op -> {
            View x = op.input(0);
            int[] repeats = op.integers(1);
            op.require(repeats.length == x.rank(), "it needs a count for each axis of " + x);
            Map<Integer, int[]> tables = new HashMap<>();
            for (int d = 0; d < x.rank(); d++) {
                long extent = x.shape(d);
                if (repeats[d] != 1) {
                    tables.put(d, Gathering.table(op, extent * repeats[d], i -> i % extent));
                }
            }
            return Gathering.picked(op, x, tables);
        });
        table.add("Trilu", 14, "a i?~", op -> {
                    View x = op.input(0);
                    op.require(x.rank() >= 2, "it takes matrices, not " + x);
                    KernelBuilder sketch = op.sketch();
                    List<Axis> axes = sketch.axes(x.shape());
                    Expr offset = axes.getLast().sub(axes.get(x.rank() - 2));
                    Expr diagonal = op.has(1) ? sketch.element(op.single(1), axes) : Expr.of(0);
                    Expr element = sketch.element(x, axes);
                    return sketch.result(
                            axes,
                            Expr.select(
                                    op.flag("upper", true) ? offset.ge(diagonal) : offset.le(diagonal),
                                    element,
                                    Literals.like(element, 0)));
                })
                .with("upper");
    }

    /** Joins tensors. The result lies in memory as the largest of them does. */
    static View concat(Operation op, List<View> parts, int axis) {
        View first = parts.getFirst();
        if (parts.size() == 1) {
            return first;
        }
        long[] shape = first.shape();
        shape[axis] = 0;
        for (View part : parts) {
            op.require(
                    part.rank() == shape.length
                            && IntStream.range(0, shape.length).allMatch(d -> d == axis || part.shape(d) == shape[d]),
                    first + " and " + part + " cannot be joined along axis " + axis);
            shape[axis] += part.shape(axis);
        }
        int[] order = Shapes.memoryOrder(Collections.max(parts, Comparator.comparingLong(View::size)));
        // Some parts of a float16 may be held in f32.
        ElementType type =
                parts.stream().allMatch(part -> part.type() == first.type()) ? first.type() : ElementType.F32;
        View whole = op.ops()
                .result(type, Arrays.stream(order).mapToLong(d -> shape[d]).toArray(), true)
                .permuted(Shapes.inverse(order));
        long start = 0;
        for (View part : parts) {
            View place = whole.slice(axis, start, start + part.shape(axis)).permuted(order);
            start += part.shape(axis);
            op.submit(Elementwise.call(PointwiseTerm.of(Formula.CONVERT, 1, type), List.of(part.permuted(order)), place), part);
        }
        return whole;
    }

    private static View split(Operation op) {
        View x = op.input(0);
        int axis = op.axis(op.integer("axis", 0), x.rank());
        long extent = x.shape(axis);
        int count = op.outputs();
        long even = Math.ceilDiv(extent, count);
        int[] sizes = op.integers(
                1,
                "split",
                IntStream.range(0, count)
                        .map(i -> Math.clamp(extent - i * even, 0, (int) even))
                        .toArray());
        op.require(
                sizes.length == count
                        && op.integer("num_outputs", count) == count
                        && Arrays.stream(sizes).asLongStream().sum() == extent,
                "its parts do not make up axis " + axis + " of " + x);
        long start = 0;
        for (int i = 0; i < count; i++) {
            op.give(i, op.type(0), x.slice(axis, start, start + sizes[i]));
            start += sizes[i];
        }
        return x.slice(axis, 0, sizes[0]);
    }

    private static View slice(Operation op) {
        View x = op.input(0);
        int[] starts = op.integers(1, "starts");
        int[] ends = op.integers(2, "ends");
        int[] axes =
                op.axes(op.integers(3, "axes", IntStream.range(0, starts.length).toArray()), x.rank());
        int[] steps =
                op.has(4) ? op.integers(4) : Arrays.stream(axes).map(_ -> 1).toArray();
        op.require(
                starts.length == axes.length && ends.length == axes.length && steps.length == axes.length,
                "its starts, ends, axes and steps differ in number");
        Map<Integer, int[]> backwards = new HashMap<>();
        for (int i = 0; i < axes.length; i++) {
            long extent = x.shape(axes[i]);
            long step = steps[i];
            op.require(step != 0, "it has a step of 0");
            long highest = step > 0 ? extent : extent - 1;
            long start = Math.min(Math.max(starts[i] < 0 ? starts[i] + extent : starts[i], 0), highest);
            long end = Math.min(Math.max(ends[i] < 0 ? ends[i] + extent : ends[i], step > 0 ? 0 : -1), highest);
            long count = Math.max(0, Math.ceilDiv(end - start, step));
            if (step < 0) {
                backwards.put(axes[i], Gathering.table(op, count, j -> start + j * step));
                continue;
            }
            View from = x.slice(axes[i], start, extent);
            long[] shape = from.shape();
            long[] strides = from.strides();
            shape[axes[i]] = count;
            strides[axes[i]] *= count > 1 ? step : 1;
            x = from.restrided(shape, strides);
        }
        return Gathering.picked(op, x, backwards);
    }

    private static View pad(Operation op) {
        View x = op.input(0);
        int[] axes = op.axes(
                op.has(3) ? op.integers(3) : IntStream.range(0, x.rank()).toArray(), x.rank());
        int[] pads = op.integers(1, "pads");
        op.require(pads.length == 2 * axes.length, "it needs two pads for each of " + axes.length + " axes");
        String mode = op.choice("mode");
        long[] before = new long[x.rank()];
        long[] shape = x.shape();
        Map<Integer, int[]> tables = new HashMap<>();
        for (int i = 0; i < axes.length; i++) {
            int d = axes[i];
            long lead = Math.max(0, pads[i]);
            shape[d] += (long) pads[i] + pads[axes.length + i];
            x = x.slice(d, lead - pads[i], x.shape(d) + Math.min(0, pads[axes.length + i]));
            long extent = x.shape(d);
            before[d] = lead;
            if (!mode.equals("constant") && shape[d] != extent) {
                op.require(extent > 0, "an axis with no elements can be padded only with a constant");
                tables.put(d, Gathering.table(op, shape[d], source(mode, lead, extent)));
            }
        }
        if (!mode.equals("constant")) {
            return Gathering.picked(op, x, tables);
        }
        return padded(
                op,
                x,
                before,
                shape,
                op.has(2) ? op.single(2) : op.stored(Literals.scalar(op.real("value", 0)), x.type()));
    }

    /** Returns the element that each place of a padded axis copies. */
    private static LongUnaryOperator source(String mode, long lead, long extent) {
        return switch (mode) {
            case "edge" -> place -> Math.clamp(place - lead, 0, extent - 1);
            case "wrap" -> place -> Math.floorMod(place - lead, extent);
            default ->
                place -> {
                    long turn = Math.floorMod(place - lead, Math.max(1, 2 * extent - 2));
                    return turn < extent ? turn : 2 * extent - 2 - turn;
                };
        };
    }

    /** Returns a tensor of {@code shape} that holds {@code x} from the index {@code before} on, and elsewhere {@code fill}. */
    static View padded(Operation op, View x, long[] before, long[] shape, View fill) {
        if (Arrays.equals(shape, x.shape())) {
            return x;
        }
        if (x.size() == 0) {
            return fill.broadcastTo(shape);
        }
        KernelBuilder sketch = op.sketch();
        List<Axis> axes = sketch.axes(Views.checked(shape));
        List<Axis> own = new ArrayList<>(axes);
        Expr[] index = Shapes.index(axes);
        for (int d = 0; d < shape.length; d++) {
            if (shape[d] != x.shape(d)) {
                own.set(d, sketch.axis(x.shape(d)));
                index[d] = index[d].sub((int) before[d]);
            }
        }
        return sketch.result(axes, sketch.input(x, own).atOr(sketch.element(fill, axes), index), Shapes.memoryOrder(x));
    }
}
