package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.quantized.ExactDots;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The exact convolution of bytes less their zero points. Its inputs are the image, its zero point, the filters' zero points, and the
 * filters unless they are packed. Inside a graph, the result has its channels last in memory.
 */
record QuantizedConvolve(@Nullable PackedWeights weights, Window window, int groups) implements TensorOp.Single {
    private static final int WORD = Integer.BYTES;

    @Override
    public String name() {
        return "convolveQuantized";
    }

    @Override
    public String attributes() {
        return (weights == null ? "" : weights + " ") + window + " groups " + groups;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        List<WindowAxis> sweeps = WindowAxis.over(name(), x, window, false);
        long channels = x.dim(1).value();
        long outputs = weights == null ? outputs(inputs.getLast(), x) : outputs(weights, x);
        if (x.element().bytes() != 1) {
            throw invalid(name() + " takes an image of I8 or U8, not " + x);
        }
        double longest =
                (double) Math.max(sweeps.getLast().covered().value(), window.taps()) * (double) (channels + WORD);
        double places = sweeps.stream()
                .mapToDouble(sweep -> (double) sweep.positions().value())
                .reduce(1, (a, b) -> a * b);
        if (Math.max(longest, places) > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    name() + " of " + x + " has over " + Integer.MAX_VALUE + " positions, terms or bytes in a row");
        }
        requireZeroPoints(inputs.get(1), 1);
        requireZeroPoints(inputs.get(2), outputs);
        Size[] leading = {x.dim(0), Size.constant(outputs)};
        return TensorType.of(ElementType.I32, Shapes.append(leading, WindowAxis.positions(sweeps)));
    }

    private long outputs(TensorType filters, TensorType x) {
        long[] shape = Shapes.values(filters.shape());
        long[] sizes = window.spans().stream().mapToLong(Window.Span::size).toArray();
        if (filters.element().bytes() != 1
                || groups < 1
                || filters.rank() != x.rank()
                || !Arrays.equals(Arrays.copyOfRange(shape, 2, shape.length), sizes)
                || shape[0] % groups != 0
                || shape[1] * groups != x.dim(1).value()) {
            throw invalid(name() + " of " + x + " in " + groups + " groups takes bytes [outputs, channels / groups, "
                    + Arrays.toString(sizes).substring(1) + ", with whole groups of both, but got " + filters);
        }
        return shape[0];
    }

    private long outputs(PackedWeights filters, TensorType x) {
        long channels = x.dim(1).value();
        if (filters.format() != WeightFormat.BYTES
                || groups != 1
                || channels == 0
                || filters.inputs() != Math.ceilDiv(channels, WORD) * WORD * window.taps()) {
            throw invalid(name() + " of " + x + " takes packed BYTES [outputs, " + window.taps()
                    + " taps × channels], with the channels filled up to a multiple of 4, but got " + filters);
        }
        return filters.outputs();
    }

    private void requireZeroPoints(TensorType zero, long count) {
        ShapeRules.requireNarrow(name(), zero);
        if (zero.isFloat() || !Shapes.broadcastsTo(zero.shape(), Shapes.of(count))) {
            throw invalid(name() + " takes integer zero points that broadcast to [" + count + "], not " + zero);
        }
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        int[] last = Convolve.channelsLast(result.rank());
        View x = inputs.getFirst().permuted(last);
        View xZero = inputs.get(1).reshape(new Size[0]);
        List<WindowAxis> sweeps = WindowAxis.over(name(), inputs.getFirst().signature(), window, false);
        Site before = site.intermediates();
        View y = weights == null && (groups > 1 || inputs.getLast().count().is(0))
                ? grouped(before, x, xZero, inputs.getLast(), inputs.get(2), sweeps)
                : inDots(before, x, xZero, columns(before, inputs.getLast()), inputs.get(2), sweeps);
        return y.reshape(result.permuted(last).shape()).permuted(Shapes.inverse(last));
    }

    private ByteColumns columns(Site site, View filters) {
        if (weights != null) {
            return ByteColumns.of(weights);
        }
        Size missing = Size.constant(Math.floorMod(-filters.shape(1), WORD));
        View whole = new Pad(List.of(Size.ZERO), List.of(missing), PadMode.CONSTANT)
                .apply(site, filters.permuted(Convolve.channelsLast(filters.rank())));
        Size terms = Size.constant(window.taps()).times(whole.dim(-1));
        return ByteColumns.of(site, site.reshape(whole, whole.dim(0), terms).transpose(0, 1));
    }

    /** Writes out all that the windows pass over, as unsigned bytes. The zero point fills the padding, and any further channels. */
    private static View padded(Site site, View x, View zero, List<WindowAxis> sweeps, long channels) {
        KernelBuilder kernel = new KernelBuilder(site, "pad").storing(ElementType.U8);
        Axis n = kernel.axis(x.dim(0));
        List<Axis> axes =
                Axes.between(n, axes(kernel, "out", sweeps, WindowAxis::covered), kernel.fixed("c", channels));
        Input image = kernel.input(
                x, Axes.between(n, axes(kernel, "in", sweeps, WindowAxis::length), kernel.fixed("own", x.shape(-1))));
        Expr[] index = Axes.index(axes);
        for (int d = 0; d < sweeps.size(); d++) {
            index[d + 1] = index[d + 1].sub(sweeps.get(d).before());
        }
        Expr value = image.atOr(kernel.element(zero, List.of()), index);
        return kernel.result(axes, value.add(ByteColumns.toUnsigned(x.type())));
    }

    private static List<Axis> axes(
            KernelBuilder kernel, String prefix, List<WindowAxis> sweeps, Function<WindowAxis, Size> extent) {
        List<Axis> axes = new ArrayList<>();
        sweeps.forEach(sweep -> axes.add(
                kernel.fixed(prefix + (axes.size() + 1), extent.apply(sweep).value())));
        return axes;
    }

    /** The loops of a kernel that sums windows of a padded image, element by element. */
    private record Windows(List<Axis> positions, List<Axis> taps, List<WindowAxis> sweeps, Input image) {
        static Windows over(KernelBuilder kernel, View image, List<WindowAxis> sweeps) {
            Axis n = kernel.axis(image.dim(0));
            List<Axis> own = axes(kernel, "in", sweeps, WindowAxis::covered);
            return new Windows(
                    Axes.between(n, axes(kernel, "out", sweeps, WindowAxis::positions)),
                    axes(kernel, "tap", sweeps, sweep -> Size.constant(sweep.size())),
                    sweeps,
                    kernel.input(image, Axes.between(n, own, kernel.fixed("c", image.shape(-1)))));
        }

        Expr pixel(Expr channel) {
            Expr[] index = Axes.index(positions, channel);
            for (int d = 0; d < sweeps.size(); d++) {
                index[d + 1] = sweeps.get(d).tap(index[d + 1], taps.get(d));
            }
            return image.at(index);
        }
    }

    /** A group has few channels, so its bytes are multiplied one by one. */
    private View grouped(Site site, View x, View xZero, View filters, View zeros, List<WindowAxis> sweeps) {
        int rank = filters.rank();
        int[] outputsLast = IntStream.range(0, rank)
                .map(d -> d < rank - 2 ? d + 2 : rank - 1 - d)
                .toArray();
        View w = site.dense(
                new Elementwise(Formula.SUBTRACT, ElementType.I32).apply(site, filters.permuted(outputsLast), zeros));
        View image = padded(site, x, xZero, sweeps, x.shape(-1));
        KernelBuilder kernel = new KernelBuilder(site, "sums");
        Windows windows = Windows.over(kernel, image, sweeps);
        int channels = (int) filters.shape(1);
        int outputs = (int) filters.shape(0) / groups;
        Axis g = kernel.fixed("g", groups);
        Axis o = kernel.fixed("o", outputs);
        Axis k = kernel.fixed("k", channels);
        List<Axis> own = outputs == 1 ? List.of(g) : List.of(g, o);
        Expr weight = kernel.input(w, Axes.append(windows.taps(), k, kernel.fixed("output", filters.shape(0))))
                .at(Axes.index(
                        windows.taps(),
                        channels == 1 ? Expr.of(0) : k,
                        outputs == 1 ? g : g.mul(outputs).add(o)));
        Expr zero = kernel.element(xZero, List.of()).add(ByteColumns.toUnsigned(x.type()));
        Expr term = windows.pixel(channels == 1 ? g : g.mul(channels).add(k))
                .sub(zero)
                .mul(weight);
        List<Axis> summed = channels == 1 ? windows.taps() : Axes.append(windows.taps(), k);
        return kernel.result(
                Axes.append(windows.positions(), own.toArray(Axis[]::new)),
                WindowAxis.fold(summed, Expr.of(0), sum -> sum.add(term)));
    }

    private View inDots(Site site, View x, View xZero, ByteColumns w, View zeros, List<WindowAxis> sweeps) {
        int words = (int) Math.ceilDiv(x.shape(-1), WORD);
        int terms = (int) window.taps() * words * WORD;
        View image = padded(site, x, xZero, sweeps, (long) words * WORD);
        Size[] lines = Shapes.ending(image.extents(), 2, image.dim(-2).times(words));
        Size positions = Shapes.count(WindowAxis.positions(sweeps));
        View dots = site.temporary(
                TensorType.of(ElementType.I32, x.dim(0), positions, w.sums().dim(0)));
        View rows = Views.dense(image.buffer(), TensorType.of(ElementType.I32, lines));
        site.submit(KernelCall.of(new Dots(w.dots(), sweeps, words), w.operands(rows, dots), dots));
        return w.corrected(site, dots, x.type(), terms, xZero, zeros, () -> {
            View pixels = QuantizedMatmul.rowSums(site, site.rows(image));
            KernelBuilder kernel = new KernelBuilder(site, "window_sums");
            Windows windows = Windows.over(kernel, pixels.reshape(Shapes.ending(image.extents(), 1, Size.ONE)), sweeps);
            Expr added = Expr.of(-ByteColumns.toUnsigned(x.type()) * terms);
            Expr total = WindowAxis.fold(windows.taps(), added, sum -> sum.add(windows.pixel(Expr.of(0))));
            return kernel.result(windows.positions(), total).reshape(new Size[] {x.dim(0), positions, Size.ONE});
        });
    }

    /**
     * A run is the channels of one tap or, with no dilation along a row, of a whole row of taps.
     *
     * @param words those of a pixel
     */
    private record Dots(ExactDots filters, List<WindowAxis> sweeps, int words) implements KernelSpec {
        @Override
        public String label() {
            return "dots";
        }

        @Override
        public Algorithm algorithm() {
            return form(ExactDots.Factors.BYTES);
        }

        @Override
        public List<Algorithm> forms(Backend target) {
            return filters.factors(target).stream().map(this::form).toList();
        }

        private Algorithm form(ExactDots.Factors factors) {
            int last = sweeps.size() - 1;
            int inner = (int) Shapes.count(WindowAxis.positions(sweeps)).value();
            Axis n = Axis.dynamic("n");
            Axis p = Axis.of("p", inner);
            Axis o = Axis.of("o", filters.columns());
            int joined = sweeps.getLast().dilation() == 1 ? sweeps.getLast().size() : 1;
            List<Axis> taps = new ArrayList<>();
            List<Expr> place = new ArrayList<>(List.of(n));
            Expr number = Expr.of(0);
            for (int d = 0; d <= last; d++) {
                WindowAxis sweep = sweeps.get(d);
                inner /= (int) sweep.positions().value();
                Expr position = inner == 1 ? p : p.div(inner);
                int size = sweep.size() / (d == last ? joined : 1);
                if (size > 1) {
                    taps.add(Axis.of("tap" + (d + 1), size));
                    number = number.mul(size).add(taps.getLast());
                }
                place.add(sweep.tap(
                        d == 0 ? position : position.mod((int) sweep.positions().value()),
                        size > 1 ? taps.getLast() : Expr.of(0)));
            }
            Expr first = place.removeLast().mul(words);
            List<Axis> shape = Axes.between(
                    n,
                    WindowAxis.axes("in", sweeps.subList(0, last), WindowAxis::covered),
                    Axis.of("line", sweeps.getLast().covered().value() * words));
            ExactDots.Runs runs = new ExactDots.Runs(taps, number, joined * words, word -> {
                Expr[] index = place.toArray(new Expr[last + 2]);
                index[last + 1] = first.add(word);
                return index;
            });
            return Algorithm.of(
                    "convolve_bytes", Stage.of("y", List.of(n, p, o), filters.dot(factors, shape, runs, o)));
        }

        @Override
        public Map<String, String> dimensions() {
            return Convolve.dimensions("n", "o", "p");
        }
    }
}
