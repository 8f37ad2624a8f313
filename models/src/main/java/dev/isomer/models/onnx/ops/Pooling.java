package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The largest or the mean of the elements under a window. The result lies in memory as the input does. */
final class Pooling {
    private Pooling() {}

    static void define(Operators table) {
        table.add("MaxPool", 1, "n", op -> pool(op, false)).with(Slide.ATTRIBUTES + " ceil_mode storage_order");
        table.add("AveragePool", 1, "f", op -> pool(op, true)).with(Slide.ATTRIBUTES + " ceil_mode count_include_pad");
    }

    private static View pool(Operation op, boolean average) {
        View x = op.input(0);
        List<Slide> slides = Slide.of(op, x, op.integers("kernel_shape"));
        int[] order = Shapes.memoryOrder(x);
        Sketch sketch = op.sketch();
        List<Axis> own = Convolving.axes(sketch, x, "in");
        List<Axis> axes = new ArrayList<>(own);
        List<Axis> taps = new ArrayList<>();
        Expr[] index = Shapes.index(own);
        for (int d = 2; d < x.rank(); d++) {
            Slide slide = slides.get(d - 2);
            axes.set(d, sketch.fixed("out" + d, slide.positions()));
            taps.add(sketch.fixed("tap" + d, slide.size()));
            index[d] = slide.tap(axes.get(d), taps.getLast()).sub(slide.before());
        }
        Input image = sketch.input(
                x.permuted(order), Arrays.stream(order).mapToObj(own::get).toList());
        Expr[] place = Arrays.stream(order).mapToObj(d -> index[d]).toArray(Expr[]::new);
        Expr none = average
                ? Expr.of(0f)
                : x.type().isFloat() ? Expr.of(Float.NEGATIVE_INFINITY) : Expr.of(StorageTypes.least(op.type(0)));
        Expr pixel = slides.stream().anyMatch(Slide::padded) ? image.atOr(none, place) : image.at(place);
        Expr y = Convolving.through(taps, none, held -> average ? held.add(pixel) : held.max(pixel));
        if (average) {
            Expr count = Expr.of(1);
            for (int d = 2; d < x.rank(); d++) {
                count = count.mul(sketch.element(counted(op, slides.get(d - 2)), List.of(axes.get(d))));
            }
            y = y.div(count.toFloat());
        }
        return sketch.result(axes, y, order);
    }

    /** Returns how many taps count at each position. */
    private static View counted(Operation op, Slide slide) {
        boolean padding = op.flag("count_include_pad", false);
        long from = padding ? 0 : slide.before();
        long to = slide.before() + slide.length() + (padding ? slide.after() : 0);
        return Literals.list(Gathering.table(op, slide.positions(), position -> {
            long start = position * slide.stride();
            return (long) Math.clamp(Math.ceilDiv(to - start, slide.dilation()), 0, slide.size())
                    - Math.clamp(Math.ceilDiv(from - start, slide.dilation()), 0, slide.size());
        }));
    }
}
