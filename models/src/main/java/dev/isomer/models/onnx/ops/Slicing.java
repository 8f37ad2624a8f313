package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** The ops that cut, join and extend tensors along their axes. */
final class Slicing extends OnnxNode {
    Slicing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Slicing> table) {
        InputRule list = SIZES.optional();
        InputRule data = ANY.onlyMoved();

        table.add("Concat", 4, node -> node.ops.concat(node.inputs(), node.axis(node.integer("axis"))))
                .reads("axis")
                .takes(data, LIKE_FIRST.repeated().onlyMoved());
        table.add("Split", 2, Slicing::split)
                .takes(ANY, list)
                .reads("axis", "split", "num_outputs")
                .outputs(Integer.MAX_VALUE);
        table.add("Slice", 1, Slicing::slice)
                .takes(data, list, list, list, list)
                .reads("starts", "ends", "axes");
        table.add("Pad", 2, Slicing::pad)
                .takes(ANY, list, LIKE_FIRST.optional(), list)
                .reads("pads", "value")
                .choice("mode", names(PadMode.values()));
        table.add("CenterCropPad", 18, Slicing::centre).takes(ANY, SIZES).reads("axes");
        table.add("Tile", 6, node -> node.ops.tile(node.input(0), node.value(1).dims()))
                .takes(ANY, SIZES);
        table.add("Trilu", 14, Slicing::triangle).takes(ANY, INDEX.optional()).reads("upper");
    }

    /** Unlike {@link Dim#min}, it gives one of the two, so later shapes still match. A run that needs the other has its own plan. */
    private static Dim least(Dim a, Dim b) {
        return a.isAtMost(b) ? a : b;
    }

    private static Dim natural(Dim a) {
        return ZERO.isAtMost(a) ? a : ZERO;
    }

    /** Returns an index that may count from the end as one that counts from the start. */
    static Dim forwards(Dim index, Dim extent) {
        return ZERO.isAtMost(index) ? index : index.plus(extent);
    }

    private Tensor split() {
        int count = proto.outputs().size();
        Dim extent = input(0).dim(axis(0));
        List<Dim> sizes = dims(1, "split");
        String problem = "its parts do not make up axis " + axis(0) + " of " + input(0);
        require(integer("num_outputs", count) == count && (sizes.isEmpty() || sizes.size() == count), problem);
        Dim even = extent.plus(count - 1).div(count);
        Dim start = ZERO;
        for (int i = 0; i < count; i++) {
            Dim end = sizes.isEmpty() ? least(start.plus(even), extent) : start.plus(sizes.get(i));
            require(start.isAtMost(end) && (i < count - 1 ? end.isAtMost(extent) : end.isEqualTo(extent)), problem);
            give(i, type(0), input(0).slice(axis(0), start, end));
            start = end;
        }
        return Objects.requireNonNull(results.get(0)).tensor();
    }

    private Tensor slice() {
        Tensor x = input(0);
        List<Dim> starts = dims(1, "starts");
        List<Dim> ends = dims(2, "ends");
        int[] axes = axes(integers(3, "axes", IntStream.range(0, starts.size()).toArray()));
        List<Dim> steps = has(4) ? value(4).dims() : Collections.nCopies(axes.length, ONE);
        boolean agree = starts.size() == axes.length && ends.size() == axes.length && steps.size() == axes.length;
        require(agree, "its starts, ends, axes and steps differ in number");
        for (int i = 0; i < axes.length; i++) {
            int step = Math.clamp(steps.get(i).value(), -Integer.MAX_VALUE, Integer.MAX_VALUE);
            require(step != 0, "it has a step of 0");
            Dim extent = x.dim(axes[i]);
            Dim start = natural(forwards(starts.get(i), extent));
            Dim end = forwards(ends.get(i), extent);
            Dim to = least(step > 0 ? natural(end) : start.plus(1), extent);
            x = x.slice(axes[i], least(step > 0 ? start : natural(end.plus(1)), to), to);
            x = step > 0 ? x : ops.flip(x, axes[i]);
            x = Math.abs(step) == 1 ? x : ops.slice(x, axes[i], ZERO, x.dim(axes[i]), Math.abs(step));
        }
        return x;
    }

    /** A negative pad removes elements, before any are added. */
    private Tensor pad() {
        Tensor x = input(0);
        int[] axes = axes(integers(3, "axes", from(0)));
        List<Dim> pads = dims(1, "pads");
        require(pads.size() == 2 * axes.length, "it needs two pads for each of " + axes.length + " axes");
        List<Dim> before = new ArrayList<>(Collections.nCopies(x.rank(), ZERO));
        List<Dim> after = new ArrayList<>(before);
        for (int i = 0; i < axes.length; i++) {
            Dim last = pads.get(axes.length + i);
            before.set(axes[i], natural(pads.get(i)));
            after.set(axes[i], natural(last));
            Dim end = x.dim(axes[i]).plus(least(last, ZERO));
            x = x.slice(axes[i], natural(ZERO.minus(pads.get(i))), end);
        }
        PadMode mode = constant("mode", PadMode.values());
        if (mode != PadMode.CONSTANT || !(has(2) || has("value"))) {
            return ops.pad(x, before, after, mode);
        }
        Tensor value = has(2) ? single(2) : convert(scalar(real("value", 0)), x.type());
        // A float16 that is held in f32 is not rounded here.
        return ops.pad(value.type() == ElementType.F32 ? convert(x, value.type()) : x, before, after, value);
    }

    /** The odd element of a difference is cut or added at the end. */
    private Tensor centre() {
        Tensor x = input(0);
        int[] axes = axes(integers("axes", from(0)));
        List<Dim> sizes = value(1).dims();
        require(sizes.size() == axes.length, "it needs a size for each of " + axes.length + " axes");
        List<Dim> before = new ArrayList<>(Collections.nCopies(x.rank(), ZERO));
        List<Dim> after = new ArrayList<>(before);
        for (int i = 0; i < axes.length; i++) {
            Dim kept = least(sizes.get(i), x.dim(axes[i]));
            Dim start = x.dim(axes[i]).minus(kept).div(2);
            Dim added = sizes.get(i).minus(kept);
            x = x.slice(axes[i], start, start.plus(kept));
            before.set(axes[i], added.div(2));
            after.set(axes[i], added.minus(added.div(2)));
        }
        return ops.pad(x, before, after, PadMode.CONSTANT);
    }

    private Tensor triangle() {
        Tensor diagonal = has(1) ? single(1) : Tensor.zeros(ElementType.I32);
        return flag("upper", true) ? ops.triu(input(0), diagonal) : ops.tril(input(0), diagonal);
    }
}
