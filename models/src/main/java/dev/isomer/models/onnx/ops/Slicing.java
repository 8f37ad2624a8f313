package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ops that cut, join and extend tensors along their axes. */
final class Slicing {
    private static final Dim ZERO = Dim.of(0);

    private Slicing() {}

    static void define(Operators table) {
        InputRule list = INDEX.optional().decidesShape();
        table.add(
                        "Concat",
                        4,
                        node -> node.ops()
                                .concat(
                                        node.inputs(),
                                        node.axis(
                                                node.integer("axis"),
                                                node.input(0).rank())))
                .takes(ANY.onlyMoved(), LIKE_FIRST.repeated().onlyMoved())
                .attributes("axis");
        table.add("Split", 2, Slicing::split)
                .takes(ANY, list)
                .attributes("axis", "split", "num_outputs")
                .outputs(Integer.MAX_VALUE);
        table.add("Slice", 1, Slicing::slice)
                .takes(ANY.onlyMoved(), list, list, list, list)
                .attributes("starts", "ends", "axes");
        table.add("Pad", 2, Slicing::pad)
                .takes(ANY, list, LIKE_FIRST.optional(), list)
                .attributes("pads", "value")
                .choice("mode", "constant", "reflect", "edge", "wrap");
        table.add("Tile", 6, node -> node.ops().tile(node.input(0), node.dims(1)))
                .takes(ANY, INDEX.decidesShape());
        table.add("Trilu", 14, Slicing::triangle).takes(ANY, INDEX.optional()).attributes("upper");
    }

    /** Unlike {@link Dim#min}, it gives one of the two, so later shapes still match. A run that needs the other has its own plan. */
    private static Dim least(Dim a, Dim b) {
        return a.isAtMost(b) ? a : b;
    }

    private static Dim most(Dim a, Dim b) {
        return b.isAtMost(a) ? a : b;
    }

    /** Returns an index that may count from the end as one that counts from the start. */
    static Dim forwards(Dim index, Dim extent) {
        return ZERO.isAtMost(index) ? index : index.plus(extent);
    }

    private static Tensor split(OnnxNode node) {
        Tensor x = node.input(0);
        int axis = node.axis(node.integer("axis", 0), x.rank());
        int count = node.outputs();
        Dim extent = x.dim(axis);
        List<Dim> sizes = node.dims(1, "split");
        String problem = "its parts do not make up axis " + axis + " of " + x;
        node.require(
                count > 0 && node.integer("num_outputs", count) == count && (sizes.isEmpty() || sizes.size() == count),
                problem);
        Dim even = extent.plus(count - 1).div(count);
        List<Tensor> parts = new ArrayList<>();
        Dim start = ZERO;
        for (int i = 0; i < count; i++) {
            Dim end = sizes.isEmpty() ? least(start.plus(even), extent) : start.plus(sizes.get(i));
            node.require(
                    start.isAtMost(end) && (i < count - 1 ? end.isAtMost(extent) : end.isEqualTo(extent)), problem);
            parts.add(x.slice(axis, start, end));
            node.give(i, node.type(0), parts.getLast());
            start = end;
        }
        return parts.getFirst();
    }

    private static Tensor slice(OnnxNode node) {
        Tensor x = node.input(0);
        List<Dim> starts = node.dims(1, "starts");
        List<Dim> ends = node.dims(2, "ends");
        int[] axes = node.axes(
                node.integers(3, "axes", IntStream.range(0, starts.size()).toArray()), x.rank());
        List<Dim> steps = node.has(4) ? node.dims(4) : Collections.nCopies(axes.length, Dim.of(1));
        node.require(
                Stream.of(starts, ends, steps).allMatch(list -> list.size() == axes.length),
                "its starts, ends, axes and steps differ in number");
        for (int i = 0; i < axes.length; i++) {
            int axis = axes[i];
            int step = Math.clamp(steps.get(i).value(), -Integer.MAX_VALUE, Integer.MAX_VALUE);
            node.require(step != 0, "it has a step of 0");
            Dim extent = x.dim(axis);
            Dim start = most(forwards(starts.get(i), extent), ZERO);
            Dim end = forwards(ends.get(i), extent);
            Dim to = least(step > 0 ? most(end, ZERO) : start.plus(1), extent);
            x = x.slice(axis, least(step > 0 ? start : most(end.plus(1), ZERO), to), to);
            x = step > 0 ? x : node.ops().flip(x, axis);
            x = Math.abs(step) == 1 ? x : node.ops().slice(x, axis, ZERO, x.dim(axis), Math.abs(step));
        }
        return x;
    }

    /** A negative pad removes elements, before any are added. */
    private static Tensor pad(OnnxNode node) {
        Tensor x = node.input(0);
        int[] axes = node.axes(node.has(3) ? node.integers(3) : Reducing.from(0, x), x.rank());
        List<Dim> pads = node.dims(1, "pads");
        node.require(pads.size() == 2 * axes.length, "it needs two pads for each of " + axes.length + " axes");
        List<Dim> before = new ArrayList<>(Collections.nCopies(x.rank(), ZERO));
        List<Dim> after = new ArrayList<>(before);
        for (int i = 0; i < axes.length; i++) {
            Dim first = pads.get(i);
            Dim last = pads.get(axes.length + i);
            before.set(axes[i], most(first, ZERO));
            after.set(axes[i], most(last, ZERO));
            x = x.slice(
                    axes[i],
                    before.get(axes[i]).minus(first),
                    x.dim(axes[i]).plus(last).minus(after.get(axes[i])));
        }
        PadMode mode = PadMode.valueOf(node.choice("mode").toUpperCase(Locale.ROOT));
        if (mode != PadMode.CONSTANT || !(node.has(2) || node.has("value"))) {
            return node.ops().pad(x, before, after, mode);
        }
        Tensor value = node.has(2) ? node.single(2) : node.convert(Arithmetic.scalar(node.real("value", 0)), x.type());
        // A float16 that is held in f32 is not rounded here.
        return node.ops()
                .pad(value.type() == ElementType.F32 ? node.convert(x, value.type()) : x, before, after, value);
    }

    private static Tensor triangle(OnnxNode node) {
        Tensor x = node.input(0);
        node.require(x.rank() >= 2, "it takes matrices, not " + x);
        Tensor rows = node.ops().arange(x.dim(-2)).reshape(List.of(x.dim(-2), Dim.of(1)));
        Tensor diagonal = node.has(1) ? node.single(1) : Tensor.copyOf(new int[] {0});
        return node.map(List.of(x, rows, node.ops().arange(x.dim(-1)), diagonal), v -> {
            Expr offset = v.get(2).sub(v.get(1)).to(v.get(3).type());
            return Expr.select(node.flag("upper", true) ? offset.ge(v.get(3)) : offset.le(v.get(3)), v.get(0), 0);
        });
    }
}
