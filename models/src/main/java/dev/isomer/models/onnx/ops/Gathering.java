package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** The ops that read or write elements by index. */
final class Gathering extends OnnxNode {
    Gathering(OnnxNode node) {
        super(node);
    }

    static void define(Section<Gathering> table) {
        String[] reductions = {"none", "add", "mul", "min", "max"};
        table.add("Gather", 1, Gathering::gather).takes(ANY.onlyMoved(), INDEX).reads("axis");
        table.add("GatherElements", 11, Gathering::elements).takes(ANY, INDEX).reads("axis");
        table.add("GatherND", 11, Gathering::gatherNd).takes(ANY, INDEX).reads("batch_dims");
        table.add("ScatterElements", 11, Gathering::scatterElements)
                .takes(ANY, INDEX, LIKE_FIRST)
                .reads("axis")
                .choice("reduction", reductions);
        table.add("Scatter", 9, Gathering::scatterElements)
                .takes(ANY, INDEX, LIKE_FIRST)
                .reads("axis");
        table.add("ScatterND", 11, Gathering::scatterNd)
                .takes(ANY, INDEX, LIKE_FIRST)
                .choice("reduction", reductions);
        table.add("TensorScatter", 24, Gathering::writeCache)
                .takes(ANY, LIKE_FIRST, INDEX.optional())
                .reads("axis")
                .choice("mode", "linear", "circular");
        table.add("ReverseSequence", 10, Gathering::reverse).takes(ANY, INDEX).reads("batch_axis", "time_axis");
        table.add("OneHot", 11, Gathering::oneHot)
                .takes(NUMBER, NUMBER.decidesShape(), ANY)
                .reads("axis")
                .gives(node -> node.type(2));
    }

    /** One index that is known, or that follows from shapes, makes a view. */
    private Tensor gather() {
        Tensor x = input(0);
        int axis = axis(0);
        boolean one = value(1).isSizes() && input(1).size() == 1;
        Dim index = one ? Slicing.forwards(value(1).dims().getFirst(), x.dim(axis)) : ZERO;
        if (!one || !ZERO.isAtMost(index) || x.dim(axis).isAtMost(index)) {
            return ops.gather(x, input(1), axis);
        }
        Tensor slice = x.slice(axis, index, index.plus(1)).squeeze(axis);
        return slice.unsqueeze(IntStream.range(axis, axis + input(1).rank()).toArray());
    }

    /** Returns the dimensions but for the axis in which the indices cover only the start of {@code x}. */
    private int[] uncovered(Tensor x) {
        Tensor indices = input(1);
        require(indices.rank() == x.rank(), "the indices " + indices + " do not fit " + x);
        IntStream others = IntStream.of(from(0)).filter(d -> d != axis(0));
        return others.filter(d -> !indices.dim(d).isEqualTo(x.dim(d))).toArray();
    }

    private Tensor elements() {
        Tensor x = input(0);
        for (int d : uncovered(x)) {
            x = x.slice(d, ZERO, input(1).dim(d));
        }
        return ops.takeAlongAxis(x, input(1), axis(0));
    }

    private Tensor scatterElements() {
        return compared(scatterElements(compared(input(0))));
    }

    /** Returns data or updates as the node's reduction must see them, or its result as data. */
    private Tensor compared(Tensor x) {
        return mode() == ScatterMode.MIN || mode() == ScatterMode.MAX ? ordered(x) : x;
    }

    private Tensor scatterElements(Tensor x) {
        int[] uncovered = uncovered(x);
        if (uncovered.length == 0) {
            return ops.putAlongAxis(x, input(1), compared(input(2)), axis(0), mode());
        }
        int d = uncovered[0];
        Dim end = input(1).dim(d);
        return ops.concat(List.of(scatterElements(x.slice(d, ZERO, end)), x.slice(d, end, x.dim(d))), d);
    }

    private Tensor gatherNd() {
        return ops.gatherNd(input(0), input(1), integer("batch_dims", 0));
    }

    private Tensor scatterNd() {
        return compared(ops.scatterNd(compared(input(0)), input(1), compared(input(2)), mode()));
    }

    private ScatterMode mode() {
        return switch (text("reduction", "none")) {
            case "add" -> type(0) == DataType.BOOL ? ScatterMode.MAX : ScatterMode.ADD;
            case "mul" -> ScatterMode.MULTIPLY;
            case "min" -> ScatterMode.MIN;
            case "max" -> ScatterMode.MAX;
            default -> ScatterMode.REPLACE;
        };
    }

    private Tensor writeCache() {
        Tensor cache = input(0);
        int axis = axis(-2);
        require(
                axis > 0 && input(1).rank() == cache.rank(),
                "it cannot write " + input(1) + " along axis " + axis + " of " + cache);
        Tensor steps = along(ops.arange(input(1).dim(axis)), input(1), axis);
        Tensor starts = has(2) ? along(input(2), cache, 0) : Tensor.zeros(ElementType.I32);
        Tensor places = map(starts, steps, (start, step) -> start.toLong().add(step.toLong()));
        places = choice("mode").equals("circular")
                ? ops.remainder(places, ops.vectorOf(List.of(cache.dim(axis))))
                : places;
        return ops.putAlongAxis(cache, places, input(1), axis, ScatterMode.REPLACE);
    }

    private Tensor reverse() {
        Tensor x = input(0);
        int[] axes = axes(new int[] {integer("time_axis", 0), integer("batch_axis", 1)});
        Tensor times = along(ops.arange(x.dim(axes[0])), x, axes[0]);
        Tensor places = map(times, along(input(1), x, axes[1]), (time, length) -> {
            Expr own = time.to(length.type());
            return select(own.lt(length), length.sub(own).sub(1), own);
        });
        return ops.takeAlongAxis(x, places, axes[0]);
    }

    private Tensor oneHot() {
        int axis = dimension(integer("axis", -1), input(0).rank() + 1);
        var _ = single(1);
        Tensor hot = ops.oneHot(convert(input(0), ElementType.I64), Dim.of((long) value(1).number()));
        for (int d = input(0).rank(); d > axis; d--) {
            hot = hot.transpose(d - 1, d);
        }
        Tensor both = reshape(input(2), List.of(Dim.of(2)));
        return ops.where(hot, both.slice(0, 1, 2), both.slice(0, 0, 1));
    }
}
