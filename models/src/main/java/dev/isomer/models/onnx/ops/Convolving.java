package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.KernelBuilder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Convolutions, with the channels last in memory. The padding is real zeros. An output's terms come by tap, then by
 * channel. Those that lie side by side in memory are a run, which is summed in blocks of 256.
 */
public final class Convolving {
    private Convolving() {}

    static void define(Operators table) {
        table.add("Conv", 1, "f = =?", Convolving::convolve)
                .with(Slide.ATTRIBUTES + " group")
                .packs(op -> {
                    Winograd method = Winograd.of(op);
                    return method != null ? List.of(method.pack(op)) : pack(op, op.input(1));
                });
        table.add("ConvTranspose", 1, "f = =?", Convolving::transposed)
                .with(Slide.ATTRIBUTES + " group output_padding output_shape")
                .packs(op -> pack(op, mirrored(op)));
    }

    /** Returns the weights and the bias of one convolution that does what {@code conv} and the batch norm after it do. */
    public static List<Value> folded(Operation conv, Operation norm) {
        return norm.blamed(() -> {
            List<View> line = Normalizing.batchLine(norm, conv.has(2) ? conv.input(2) : Literals.scalar(0f));
            View weights = norm.map(conv.input(1), Reshaping.along(norm, line.getFirst(), conv.input(1), 0), Expr::mul);
            return List.of(conv.value(1).in(weights, List.of()), conv.value(1).in(line.getLast(), List.of()));
        });
    }

    private static int groups(Operation op) {
        View w = op.input(1);
        int groups = op.integer("group", 1);
        op.require(
                w.rank() >= 3 && w.size() > 0 && groups > 0 && w.shape(0) % groups == 0,
                "the weights " + w + " do not make " + groups + " groups");
        return groups;
    }

    private static int[] window(Operation op) {
        int[] sizes = Arrays.stream(op.input(1).shape())
                .skip(2)
                .mapToInt(Math::toIntExact)
                .toArray();
        op.require(
                Arrays.equals(sizes, op.integers("kernel_shape", sizes)),
                "its kernel_shape is not that of the weights " + op.input(1));
        return sizes;
    }

    /** Lays {@code [outputs, channels, taps…]} out as {@code [terms, outputs]}, which with one group lies in panels. */
    private static List<View> pack(Operation op, View w) {
        int groups = groups(op);
        View matrix = op.reshape(w.permuted(Reshaping.last(1, w.rank())), w.shape(0), w.size() / w.shape(0))
                .transpose(0, 1);
        return List.of(groups == 1 ? Products.panels(op, matrix) : op.ops().convert(matrix, w.type()));
    }

    private static View convolve(Operation op) {
        View x = op.input(0);
        int groups = groups(op);
        List<Slide> slides = Slide.of(op, x, window(op));
        op.require(
                x.shape(1) == op.input(1).shape(1) * groups,
                "the weights " + op.input(1) + " do not fit the channels of " + x);
        View image = x.permuted(Reshaping.last(1, x.rank()));
        Winograd method = Winograd.of(op);
        if (method != null) {
            return biased(op, method.convolve(op, image, slides))
                    .slice(2, 0, slides.getFirst().positions())
                    .slice(3, 0, slides.getLast().positions());
        }
        return biased(op, direct(op, image, slides, op.input(1).shape(0)));
    }

    /** Adds the bias to {@code [batch, positions…, channels]}, and returns that with the channels second. */
    private static View biased(Operation op, View sums) {
        View y = op.has(2) ? op.map(sums, Reshaping.along(op, op.input(2), sums, sums.rank() - 1), Expr::add) : sums;
        return y.permuted(Shapes.inverse(Reshaping.last(1, y.rank())));
    }

    private static View direct(Operation op, View x, List<Slide> slides, long outputs) {
        int groups = groups(op);
        View w = op.weights().getFirst();
        long[] shape = Views.checked(Shapes.append(
                Shapes.append(
                        new long[] {x.shape(0)},
                        slides.stream().mapToLong(Slide::positions).toArray()),
                outputs));
        if (groups == 1
                && slides.stream().allMatch(slide -> slide.size() == 1 && slide.stride() == 1 && !slide.padded())) {
            return Products.linear(op, x.stride(-1) == 1 ? x : op.dense(x), w, outputs);
        }
        View image = slides.stream().anyMatch(Slide::padded) ? padded(op, x, slides, 1) : op.dense(x);
        return (groups == outputs && groups == x.shape(-1) && groups > 1
                        ? depthwise(op, image, w, slides)
                        : across(op, image, w, slides, outputs))
                .reshape(shape);
    }

    /** Returns what the windows pass over, in {@code [batch, positions…, channels]}. */
    static View padded(Operation op, View x, List<Slide> slides, int... spacing) {
        KernelBuilder sketch = op.sketch();
        List<Axis> own = axes(sketch, x, "in");
        List<Axis> axes = new ArrayList<>(own);
        Expr[] index = Shapes.index(own);
        Expr hit = null;
        for (int d = 1; d <= slides.size(); d++) {
            int step = spacing[Math.min(d, spacing.length) - 1];
            axes.set(d, sketch.fixed("out" + d, slides.get(d - 1).covered()));
            index[d] = axes.get(d).sub(slides.get(d - 1).before());
            if (step > 1) {
                Expr on = index[d].mod(step).eq(Expr.of(0));
                hit = hit == null ? on : hit.and(on);
                index[d] = index[d].div(step);
            }
        }
        Expr pixel = sketch.input(x, own).atOr(Expr.of(0f), index);
        return sketch.result(axes, hit == null ? pixel : Expr.select(hit, pixel, Expr.of(0f)));
    }

    /** Returns an image's axes. All but the batch have their extents compiled in. */
    static List<Axis> axes(KernelBuilder sketch, View x, String prefix) {
        List<Axis> axes = sketch.axes(x.shape(0));
        for (int d = 1; d < x.rank(); d++) {
            axes.add(sketch.fixed(prefix + d, x.shape(d)));
        }
        return axes;
    }

    /** Each channel has a filter of its own, so vectors run across the channels of the input too. */
    private static View depthwise(Operation op, View image, View w, List<Slide> slides) {
        KernelBuilder sketch = op.sketch();
        List<Axis> own = axes(sketch, image, "in");
        List<Axis> axes = new ArrayList<>(own);
        List<Axis> taps = new ArrayList<>();
        Expr[] index = Shapes.index(own);
        for (int d = 1; d <= slides.size(); d++) {
            axes.set(d, sketch.fixed("out" + d, slides.get(d - 1).positions()));
            taps.add(sketch.fixed("tap" + d, slides.get(d - 1).size()));
            index[d] = slides.get(d - 1).tap(axes.get(d), taps.getLast());
        }
        Expr pixel = sketch.input(image, own).at(index);
        Expr weight = sketch.element(
                w.reshape(Shapes.append(slides.stream().mapToLong(Slide::size).toArray(), w.shape(1))),
                Shapes.append(taps, own.getLast()));
        return sketch.result(axes, through(taps, Expr.of(0f), sum -> Expr.fma(pixel, weight, sum)));
    }

    /** Folds over several axes, the last the fastest. */
    static Expr through(List<Axis> axes, Expr start, UnaryOperator<Expr> update) {
        return axes.isEmpty()
                ? update.apply(start)
                : Range.of(axes.getFirst()).fold(start, held -> through(axes.subList(1, axes.size()), held, update));
    }

    /** Vectors run across a group's outputs. All positions are one axis, so that short rows waste no registers. */
    private static View across(Operation op, View image, View w, List<Slide> slides, long outputs) {
        int groups = groups(op);
        int channels = (int) image.shape(-1);
        Slide last = slides.getLast();
        int joined = groups == 1 && last.dilation() == 1 ? last.size() : 1;
        View lines = image.reshape(Shapes.append(Shapes.leading(image, 2), image.shape(-2) * channels));
        KernelBuilder sketch = op.sketch();
        List<Axis> own = axes(sketch, lines, "in");
        long count = slides.stream().mapToLong(Slide::positions).reduce(1, (a, b) -> a * b);
        Axis position = sketch.fixed("p", count);
        Axis group = sketch.fixed("g", groups);
        Axis output = sketch.fixed("o", outputs / groups);
        int length = channels / groups * joined;
        Axis run = sketch.fixed("k", length);
        List<Axis> taps = new ArrayList<>();
        Expr[] index = Shapes.index(own);
        Expr tap = Expr.of(0);
        for (int d = 1; d <= slides.size(); d++) {
            Slide slide = slides.get(d - 1);
            int size = d == slides.size() ? slide.size() / joined : slide.size();
            Expr step = Expr.of(0);
            if (size > 1) {
                taps.add(sketch.fixed("tap" + d, size));
                step = taps.getLast();
                tap = tap.mul(size).add(step);
            }
            count /= slide.positions();
            Expr place = count == 1 ? position : position.div((int) count);
            index[d] = slide.tap(d == 1 ? place : place.mod((int) slide.positions()), step);
        }
        index[slides.size()] = index[slides.size()]
                .mul(channels)
                .add(groups == 1 ? run : group.mul(length).add(run));
        Expr pixel = sketch.input(lines, own).at(index);
        Expr term = tap.mul(length).add(run);
        Expr weight = groups == 1
                ? Linear.weight(
                        sketch.input(
                                w,
                                List.of(
                                        sketch.fixed("panel", w.shape(0)),
                                        sketch.fixed("term", w.shape(1)),
                                        sketch.fixed("lane", w.shape(2)))),
                        output,
                        term)
                : sketch.input(
                                w.reshape(w.shape(0), groups, outputs / groups),
                                List.of(sketch.fixed("term", w.shape(0)), group, output))
                        .at(term, group, output);
        Axis block = Reductions.blocks(run, Reductions.BLOCK);
        Expr first = block.mul(Reductions.BLOCK);
        Expr part = Range.of(run, first, first.add(Reductions.BLOCK))
                .fold(Expr.of(0f), sum -> Expr.fma(pixel, weight, sum));
        Expr sum = through(Shapes.append(taps, block), Expr.of(0f), total -> total.add(part));
        return sketch.result(
                groups == 1
                        ? List.of(own.getFirst(), position, output)
                        : List.of(own.getFirst(), position, group, output),
                sum);
    }

    /** Returns a transposed convolution's weights as those of a plain one. */
    private static View mirrored(Operation op) {
        View w = op.input(1);
        int groups = groups(op);
        long taps = Reshaping.span(w, 2, w.rank());
        View split =
                op.reshape(w, groups, w.shape(0) / groups, w.shape(1), taps).transpose(1, 2);
        return op.reshape(
                Gathering.picked(op, split, Map.of(3, Gathering.table(op, taps, i -> taps - 1 - i))),
                groups * w.shape(1),
                w.shape(0) / groups,
                taps);
    }

    /** It is a plain convolution of the input with zeros between its elements. */
    private static View transposed(Operation op) {
        View x = op.input(0);
        int groups = groups(op);
        int[] sizes = window(op);
        int count = sizes.length;
        op.require(
                count <= 3 && x.rank() == count + 2 && x.shape(1) == op.input(1).shape(0),
                "the weights " + op.input(1) + " do not fit " + x);
        int[] strides = Slide.numbers(op, "strides", count, 1);
        int[] dilations = Slide.numbers(op, "dilations", count, 1);
        int[] pads = Slide.numbers(op, "pads", 2 * count, 0);
        int[] extra = Slide.numbers(op, "output_padding", count, 0);
        int[] wanted = Slide.numbers(op, "output_shape", count, 1);
        String padding = Slide.padding(op);
        List<Slide> spread = new ArrayList<>();
        List<Slide> plain = new ArrayList<>();
        for (int d = 0; d < count; d++) {
            long length = x.shape(2 + d);
            long reach = (sizes[d] - 1L) * dilations[d] + 1;
            long full = (length - 1) * strides[d] + reach + extra[d];
            long cut = pads[d];
            long positions = full - pads[d] - pads[count + d];
            if (op.has("output_shape") || padding.startsWith("SAME")) {
                positions = op.has("output_shape") ? wanted[d] : length * strides[d];
                long both = Math.max(0, full - positions);
                cut = padding.equals("SAME_UPPER") ? both / 2 : both - both / 2;
            }
            op.require(
                    length > 0 && positions > 0 && Math.max(full, positions) < 1 << 30 && reach <= Slide.MOST,
                    "its window does not fit " + x);
            spread.add(new Slide(length, sizes[d], 1, dilations[d], (int) (reach - 1 - cut), 0, positions));
            plain.add(new Slide(spread.getLast().covered(), sizes[d], 1, dilations[d], 0, 0, positions));
        }
        return biased(
                op,
                direct(
                        op,
                        padded(op, x.permuted(Reshaping.last(1, x.rank())), spread, strides),
                        plain,
                        groups * op.input(1).shape(1)));
    }
}
