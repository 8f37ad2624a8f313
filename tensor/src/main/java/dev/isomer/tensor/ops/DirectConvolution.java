package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A convolution as a sum over each window. The terms come by tap, then by channel. A run is the channels of one tap or, with one
 * group and no dilation, of a whole row of taps. Each run is summed in blocks of 256, and the blocks are added in order. A
 * depthwise convolution is one fold over the taps. The padding is real zeros.
 *
 * <p>That sum is the same for either order of memory. With the channels last, an image holds its padding, and vectors run across
 * a group's outputs. With the channels first, the kernel pads as it reads, and vectors may also run along a row. A
 * {@linkplain WindowAxis line} is always padded as it is read.
 *
 * @param addends the epilogue's other operands, which have the result's shape
 */
record DirectConvolution(
        FilterLayout filters,
        List<WindowAxis> sweeps,
        boolean channelsFirst,
        Layout x,
        ConvolutionEpilogue epilogue,
        List<Layout> addends)
        implements KernelSpec {
    /** With fewer outputs than this, a vector across them is mostly empty. */
    static final int FEWEST_FOR_VECTORS = 8;

    /** The parameter that has a line's length. */
    private static final String LENGTH = "length";

    /** Convolves {@code [batch, channels, positions…]}, whatever its strides, into a row-major result. */
    static View channelsFirst(
            Site site,
            FilterLayout filters,
            View w,
            View x,
            List<WindowAxis> sweeps,
            boolean line,
            ConvolutionEpilogue epilogue,
            List<View> addends) {
        Size[] positions = WindowAxis.positions(sweeps);
        Size count = Shapes.count(positions);
        Size[] shape = Shapes.append(new Size[] {x.dim(0), Size.constant(filters.outputs())}, positions);
        // Where each output reads the input at its own position, the rows are one long row.
        View row = !line && sweeps.stream().allMatch(WindowAxis::pointwise) && count.value() <= Integer.MAX_VALUE
                ? x.reshaped(x.dim(0), x.dim(1), count)
                : null;
        View image = row == null ? x : row;
        List<WindowAxis> passes = row == null ? sweeps : List.of(WindowAxis.single(count));
        return submit(site, filters, w, image, passes, line, true, epilogue, addends, shape);
    }

    /** Convolves {@code [batch, positions…, channels]} into a result in that order. */
    static View channelsLast(
            Site site,
            FilterLayout filters,
            View w,
            View x,
            List<WindowAxis> sweeps,
            boolean line,
            ConvolutionEpilogue epilogue,
            List<View> addends) {
        boolean pads = !line && WindowAxis.anyPadded(sweeps);
        View image = pads ? ZeroPadding.apply(site, x, sweeps) : site.dense(x);
        if (!depthwise(filters)) {
            image = image.reshape(
                    Shapes.ending(image.extents(), 2, image.dim(-2).times(image.dim(-1))));
        }
        Size[] shape = Shapes.append(
                Shapes.append(new Size[] {x.dim(0)}, WindowAxis.positions(sweeps)), Size.constant(filters.outputs()));
        List<WindowAxis> passes =
                pads ? sweeps.stream().map(WindowAxis::overPadded).toList() : sweeps;
        return submit(site, filters, w, image, passes, line, false, epilogue, addends, shape);
    }

    private static View submit(
            Site site,
            FilterLayout filters,
            View w,
            View image,
            List<WindowAxis> passes,
            boolean line,
            boolean channelsFirst,
            ConvolutionEpilogue epilogue,
            List<View> addends,
            Size[] shape) {
        List<WindowAxis> sweeps = line ? List.of(passes.getFirst().open()) : passes;
        Layout x = Layout.of(image, !line ? image.rank() - 1 : !channelsFirst && depthwise(filters) ? 1 : 0);
        DirectConvolution bare = new DirectConvolution(filters, sweeps, channelsFirst, x, epilogue, List.of());
        Size[] stored = bare.stored().stream()
                .map(axis -> ((AxisNode) axis).knownExtent() >= 0
                        ? Size.constant(((AxisNode) axis).knownExtent())
                        : axis.name().equals("n") ? shape[0] : passes.getFirst().positions())
                .toArray(Size[]::new);
        Map<String, View> operands = new HashMap<>(Map.of("x", image, "w", w));
        List<Layout> layouts = new ArrayList<>();
        for (View addend : addends) {
            View view = site.reshape(addend.broadcastTo(shape), stored);
            operands.put("addend" + layouts.size(), view);
            layouts.add(Layout.of(view));
        }
        View y = site.result(TensorType.of(ElementType.F32, shape), false);
        operands.put("y", y.reshape(stored));
        KernelSpec spec = new DirectConvolution(filters, sweeps, channelsFirst, x, epilogue, layouts);
        return site.submit(KernelCall.of(spec, operands, y)
                .with(line ? Map.of(LENGTH, passes.getFirst().length()) : Map.of()));
    }

    private static boolean depthwise(FilterLayout filters) {
        return filters.groups() > 1 && filters.channels() == 1 && filters.outputs() == filters.groups();
    }

    private boolean line() {
        return sweeps.getFirst().isOpen();
    }

    private long outputsOfGroup() {
        return filters.outputs() / filters.groups();
    }

    /** Where vectors run across a group's outputs, all positions are one axis, so that short rows waste no registers. */
    private boolean joinsPositions() {
        return (channelsFirst ? outputsOfGroup() >= FEWEST_FOR_VECTORS : !depthwise(filters))
                && (line() || Shapes.count(WindowAxis.positions(sweeps)).value() <= Integer.MAX_VALUE);
    }

    /** Returns the result's axes, in the order of memory. */
    private List<Axis> stored() {
        List<Axis> outputs = new ArrayList<>();
        if (filters.groups() > 1) {
            outputs.add(Axis.of("g", filters.groups()));
        }
        if (!depthwise(filters)) {
            outputs.add(Axis.of("o", outputsOfGroup()));
        }
        List<Axis> positions = joinsPositions()
                ? List.of(WindowAxis.axis("p", Shapes.count(WindowAxis.positions(sweeps))))
                : WindowAxis.axes("out", sweeps, WindowAxis::positions);
        return Stream.of(
                        List.of(Axis.dynamic("n")),
                        channelsFirst ? outputs : positions,
                        channelsFirst ? positions : outputs)
                .flatMap(List::stream)
                .toList();
    }

    @Override
    public String label() {
        return "sums";
    }

    @Override
    public Map<String, String> dimensions() {
        int wide = 0;
        while (wide < sweeps.size() - 1 && sweeps.get(wide).positions().is(1)) {
            wide++;
        }
        return Convolve.dimensions(
                "n",
                filters.groups() > Math.max(1, outputsOfGroup()) ? "g" : "o",
                joinsPositions() ? "p" : "out" + (wide + 1));
    }

    @Override
    public Algorithm algorithm() {
        return new Equations(this, false).algorithm();
    }

    /** With stages, a task pads the band of rows that it needs once, and with the channels first its sums are transposed as they are stored. */
    @Override
    public List<Algorithm> forms() {
        boolean stages = channelsFirst || (!depthwise(filters) && WindowAxis.anyPadded(sweeps));
        return stages ? List.of(new Equations(this, true).algorithm(), algorithm()) : List.of(algorithm());
    }

    /** One form's axes and expressions. */
    private static final class Equations {
        private final DirectConvolution spec;
        private final FilterLayout filters;
        private final List<WindowAxis> sweeps;
        private final boolean staged;
        private final List<Axis> axes;

        Equations(DirectConvolution spec, boolean staged) {
            this.spec = spec;
            this.filters = spec.filters();
            this.sweeps = spec.sweeps();
            this.staged = staged;
            this.axes = spec.stored();
        }

        private Axis axis(String name) {
            return axes.stream()
                    .filter(axis -> axis.name().equals(name))
                    .findFirst()
                    .orElseThrow();
        }

        Algorithm algorithm() {
            Expr sum = depthwise(filters) ? overTaps() : overRuns();
            if (staged && spec.channelsFirst() && spec.joinsPositions()) {
                List<Axis> turned = new ArrayList<>(axes);
                Collections.swap(turned, axes.size() - 2, axes.size() - 1);
                sum = Stage.of("sums", turned, sum).at(Axes.index(turned));
            }
            List<Expr> operands = new ArrayList<>(List.of(sum));
            for (Layout addend : spec.addends()) {
                operands.add(
                        addend.input("addend" + (operands.size() - 1), axes).at(Axes.index(axes)));
            }
            return Algorithm.of("convolve", Stage.of("y", axes, spec.epilogue().of(operands)));
        }

        /** Returns the index of the output along one dimension of the window. */
        private Expr position(int dimension) {
            if (!spec.joinsPositions()) {
                return axis("out" + (dimension + 1));
            }
            long inner = Shapes.count(WindowAxis.positions(sweeps.subList(dimension + 1, sweeps.size())))
                    .value();
            Expr place = inner == 1 ? axis("p") : axis("p").div((int) inner);
            return dimension == 0
                    ? place
                    : place.mod((int) sweeps.get(dimension).positions().value());
        }

        private Expr overTaps() {
            List<Axis> taps = WindowAxis.taps(sweeps);
            List<Expr> places = new ArrayList<>();
            Expr term = Expr.of(0);
            for (int d = 0; d < sweeps.size(); d++) {
                places.add(sweeps.get(d).tap(position(d), taps.get(d)));
                term = term.mul(sweeps.get(d).size()).add(taps.get(d));
            }
            Expr pixel = pixel(places, axis("g"));
            Expr weight = filters.weight(term, axis("g"));
            return WindowAxis.fold(taps, Expr.of(0f), sum -> Expr.fma(pixel, weight, sum));
        }

        private Expr overRuns() {
            boolean grouped = filters.groups() > 1;
            int joined = !grouped && sweeps.getLast().dilation() == 1
                    ? sweeps.getLast().size()
                    : 1;
            int length = (int) filters.channels() * joined;
            Axis run = Axis.of("k", length);
            List<Axis> taps = new ArrayList<>();
            List<Expr> places = new ArrayList<>();
            Expr tap = Expr.of(0);
            for (int d = 0; d < sweeps.size(); d++) {
                int size = sweeps.get(d).size() / (d == sweeps.size() - 1 ? joined : 1);
                Expr step = Expr.of(0);
                if (size > 1) {
                    taps.add(Axis.of("tap" + (d + 1), size));
                    step = taps.getLast();
                    tap = tap.mul(size).add(step);
                }
                places.add(sweeps.get(d).tap(position(d), step));
            }
            Expr channel = grouped ? axis("g").mul(length).add(run) : run;
            if (spec.channelsFirst() && joined > 1 && length > 0) {
                places.add(places.removeLast().add(run.div(length / joined)));
                channel = run.mod(length / joined);
            }
            Expr pixel = pixel(places, channel);
            Expr weight = filters.weight(
                    tap.mul(length).add(run),
                    grouped ? axis("g").mul((int) spec.outputsOfGroup()).add(axis("o")) : axis("o"));
            Axis block = Reductions.blocks(run, Reductions.BLOCK);
            Expr first = block.mul(Reductions.BLOCK);
            Expr part = Range.of(run, first, first.add(Reductions.BLOCK))
                    .fold(Expr.of(0f), sum -> Expr.fma(pixel, weight, sum));
            return WindowAxis.fold(Axes.append(taps, block), Expr.of(0f), total -> total.add(part));
        }

        /** Returns an element of the padded image. With the channels last, {@code channel} may run on into the next pixels. */
        private Expr pixel(List<Expr> places, Expr channel) {
            Axis n = axes.getFirst();
            Axis c = Axis.of("c", filters.channels() * filters.groups());
            List<Axis> own = spec.line()
                    ? new ArrayList<>(List.of(Axis.of("in1", Param.i32(LENGTH))))
                    : WindowAxis.axes("in", sweeps, WindowAxis::length);
            if (spec.channelsFirst()) {
                return planarPixel(
                        spec.x().input("x", Axes.append(List.of(n, c), own.toArray(new Axis[0]))), c, places, channel);
            }
            List<Expr> index = new ArrayList<>(places);
            index.addFirst(n);
            int channels = (int) (filters.channels() * filters.groups());
            if (spec.line()) {
                return linePixel(own.getFirst(), c, places.getFirst(), channel);
            } else if (depthwise(filters)) {
                own.add(c);
                index.add(channel);
            } else {
                own.set(
                        own.size() - 1,
                        Axis.of("in" + own.size(), sweeps.getLast().length().value() * channels));
                index.add(index.removeLast().mul(channels).add(channel));
            }
            return spec.x().input("x", Axes.between(n, own)).at(index.toArray(new Expr[0]));
        }

        /** Returns how much of a padded line the window passes over. */
        private Expr covered() {
            WindowAxis sweep = sweeps.getFirst();
            Expr last = axis(spec.joinsPositions() ? "p" : "out1").extent().sub(1);
            return sweep.tap(last, Expr.of(sweep.size() - 1)).add(1);
        }

        private Expr linePixel(Axis length, Axis c, Expr place, Expr channel) {
            Axis n = axes.getFirst();
            int before = sweeps.getFirst().before();
            if (depthwise(filters)) {
                return spec.x().input("x", List.of(n, length, c)).atOr(Expr.of(0f), n, place.sub(before), channel);
            }
            Input line = spec.x()
                    .input("x", List.of(n, Axis.of("in1", length.extent().mul(c.extent()))));
            Expr index = place.mul(c.extent()).add(channel);
            if (!WindowAxis.anyPadded(sweeps)) {
                return line.at(n, index);
            }
            Axis padded = Axis.of("padded1", covered().mul(c.extent()));
            Expr element = line.atOr(
                    Expr.of(0f), n, (staged ? padded : index).sub(c.extent().mul(before)));
            return staged ? Stage.of("band", List.of(n, padded), element).at(n, index) : element;
        }

        private Expr planarPixel(Input image, Axis c, List<Expr> places, Expr channel) {
            Axis n = axes.getFirst();
            Expr[] index = Stream.concat(Stream.of(n, channel), places.stream()).toArray(Expr[]::new);
            if (!WindowAxis.anyPadded(sweeps)) {
                return image.at(index);
            } else if (!staged) {
                return padded(image, index);
            }
            List<Axis> band = new ArrayList<>(List.of(n, c));
            band.addAll(
                    spec.line()
                            ? List.of(Axis.of("padded1", covered()))
                            : WindowAxis.axes("padded", sweeps, WindowAxis::covered));
            return Stage.of("band", band, padded(image, Axes.index(band))).at(index);
        }

        private Expr padded(Input image, Expr[] index) {
            Expr[] own = index.clone();
            for (int d = 0; d < sweeps.size(); d++) {
                own[2 + d] = own[2 + d].sub(sweeps.get(d).before());
            }
            return image.atOr(Expr.of(0f), own);
        }
    }
}
