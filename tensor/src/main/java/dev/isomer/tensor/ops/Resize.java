package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleToIntFunction;
import java.util.function.DoubleUnaryOperator;

/**
 * Resampling, a dimension at a time from the first. Which elements each output reads, and by what weights, is tabulated on the
 * host. In a graph the result lies in memory as the input does.
 */
public record Resize(Resampling options) implements TensorOp.Single {
    /** The most entries in one dimension's table. */
    private static final int MOST_ENTRIES = 1 << 24;

    /** One dimension of {@code length} elements that becomes {@code count}. {@code from} and {@code to} are the crop's. */
    private record Scale(long length, int count, double factor, double from, double to) {}

    @Override
    public String name() {
        return "resize";
    }

    @Override
    public String attributes() {
        return options.toString();
    }

    private boolean copies() {
        return options.interpolation() == Resampling.Interpolation.NEAREST;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        if (!copies()) {
            ShapeRules.requireFloats("resize with interpolation", x);
        }
        Size[] shape = x.shape();
        scales(x).forEach((d, scale) -> shape[d] = Size.constant(scale.count()));
        return TensorType.of(x.element().scalarType().elementType(), shape);
    }

    private Map<Integer, Scale> scales(TensorType x) {
        Map<Integer, Scale> scales = new TreeMap<>();
        for (Resampling.Extent extent : options.extents()) {
            int d = x.dimension(extent.dimension());
            long length = x.dim(d).value();
            if (length == 0 && extent.size() > 0) {
                throw invalid("dimension " + d + " of " + x + " has no element to resize");
            }
            double factor =
                    extent.scale() > 0 ? extent.scale() : extent.size() == 0 ? 1 : extent.size() / (double) length;
            if ((double) Math.max(1, extent.size()) * (copies() ? 1 : 2 * reach(factor)) > MOST_ENTRIES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "resizing dimension " + d + " of " + x + " to " + extent.size() + " takes a table of over "
                                + MOST_ENTRIES + " numbers");
            }
            if (scales.put(d, new Scale(length, (int) extent.size(), factor, extent.from(), extent.to())) != null) {
                throw invalid("resize got two sizes for dimension " + d + " of " + x);
            }
        }
        return scales;
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View y = inputs.getFirst();
        Map<Integer, Scale> scales = scales(y.signature());
        if (scales.isEmpty() || result.count().is(0)) {
            return scales.isEmpty()
                    ? new Elementwise(Formula.CONVERT, result.element()).apply(site, y)
                    : site.result(result, true);
        } else if (copies()) {
            y = nearest(site.intermediates(), y, scales);
        }
        for (Map.Entry<Integer, Scale> entry : scales.entrySet()) {
            y = copies() ? y : interpolated(site.intermediates(), y, entry.getKey(), entry.getValue());
        }
        for (Map.Entry<Integer, Scale> entry : scales.entrySet()) {
            boolean crops = options.coordinates() == Resampling.Coordinates.TF_CROP_AND_RESIZE;
            y = crops ? filled(site.intermediates(), y, entry.getKey(), entry.getValue()) : y;
        }
        return y;
    }

    /** Returns where in the input each output lies. */
    private DoubleUnaryOperator source(Scale scale) {
        double last = (double) (scale.length() - 1);
        double width = scale.factor() * (double) scale.length();
        DoubleUnaryOperator centred = i -> (i + 0.5) / scale.factor() - 0.5;
        return switch (options.coordinates()) {
            case HALF_PIXEL -> centred;
            case ASYMMETRIC -> i -> i / scale.factor();
            case ALIGN_CORNERS -> i -> scale.count() == 1 ? 0 : i * last / (width - 1);
            case PYTORCH_HALF_PIXEL -> scale.count() > 1 ? centred : _ -> 0;
            case HALF_PIXEL_SYMMETRIC -> centred.andThen(place -> place + (last + 1) / 2 * (1 - scale.count() / width));
            case TF_HALF_PIXEL_FOR_NN -> centred.andThen(place -> place + 0.5);
            case TF_CROP_AND_RESIZE ->
                i -> last * (scale.from() + (scale.to() - scale.from()) * (scale.count() == 1 ? 0.5 : i / (width - 1)));
        };
    }

    /** Returns a number for each output, from where it lies. */
    private View table(Scale scale, DoubleToIntFunction entry) {
        DoubleUnaryOperator source = source(scale);
        int[] entries = new int[scale.count()];
        Arrays.setAll(entries, i -> entry.applyAsInt(source.applyAsDouble(i)));
        return View.of(Tensor.copyOf(entries, entries.length));
    }

    private View nearest(Site site, View x, Map<Integer, Scale> scales) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> own = kernel.axes(x.extents());
        List<Axis> axes = new ArrayList<>(own);
        Expr[] index = Axes.index(own);
        scales.forEach((d, scale) -> {
            axes.set(d, kernel.axis(Size.constant(scale.count())));
            View picks = table(scale, place -> Math.clamp((long) rounded(place), 0, (int) scale.length() - 1));
            index[d] = kernel.element(picks, List.of(axes.get(d)));
        });
        return kernel.result(axes, kernel.input(x, own).at(index), x.memoryOrder());
    }

    private double rounded(double given) {
        // The quotient that gave the place was rounded, which must not move it off a whole number or a half.
        double place = Math.abs(given * 2 - Math.rint(given * 2)) < 1e-9 ? Math.rint(given * 2) / 2 : given;
        return switch (options.nearestMode()) {
            case FLOOR -> Math.floor(place);
            case CEIL -> Math.ceil(place);
            case ROUND_PREFER_CEIL -> Math.floor(place + 0.5);
            case ROUND_PREFER_FLOOR -> Math.ceil(place - 0.5);
        };
    }

    /** Returns the factor on distances, which widens the filter if it is below 1. */
    private double squeeze(double factor) {
        return options.antialias() ? Math.min(1, factor) : 1;
    }

    /** Returns the taps on each side of an output. */
    private double reach(double factor) {
        return Math.ceil((options.interpolation() == Resampling.Interpolation.CUBIC ? 2 : 1) / squeeze(factor));
    }

    /** Returns the filter at the distance {@code t}. */
    private double filter(double t) {
        double a = options.cubicCoefficient();
        if (options.interpolation() == Resampling.Interpolation.LINEAR) {
            return Math.max(0, 1 - t);
        }
        return t <= 1 ? ((a + 2) * t - (a + 3)) * t * t + 1 : t < 2 ? a * (((t - 5) * t + 8) * t - 4) : 0;
    }

    private View interpolated(Site site, View x, int dimension, Scale scale) {
        int half = (int) reach(scale.factor());
        int taps = 2 * half;
        int[] places = new int[scale.count() * taps];
        float[] weights = new float[places.length];
        DoubleUnaryOperator source = source(scale);
        for (int i = 0; i < scale.count(); i++) {
            double centre = source.applyAsDouble(i);
            double[] shares = new double[taps];
            double total = 0;
            for (int tap = 0; tap < taps; tap++) {
                double place = Math.floor(centre) + 1 - half + tap;
                places[i * taps + tap] = Math.clamp((long) place, 0, (int) scale.length() - 1);
                boolean excluded = options.excludesOutside() && place != places[i * taps + tap];
                shares[tap] = excluded ? 0 : filter(Math.abs(place - centre) * squeeze(scale.factor()));
                total += shares[tap];
            }
            for (int tap = 0; tap < taps; tap++) {
                weights[i * taps + tap] = (float) (total == 0 ? 0 : shares[tap] / total);
            }
        }
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> own = kernel.axes(x.extents());
        List<Axis> axes = new ArrayList<>(own);
        axes.set(dimension, kernel.axis(Size.constant(scale.count())));
        List<Axis> table = List.of(axes.get(dimension), kernel.fixed("tap", taps));
        Expr[] index = Axes.index(own);
        index[dimension] = kernel.element(View.of(Tensor.copyOf(places, scale.count(), taps)), table);
        Expr weight = kernel.element(View.of(Tensor.copyOf(weights, scale.count(), taps)), table);
        Expr element = kernel.input(x, own).at(index);
        return kernel.result(
                axes,
                Range.of(table.getLast()).fold(Expr.of(0f), sum -> Expr.fma(element, weight, sum)),
                x.memoryOrder());
    }

    /** Replaces the outputs that the crop puts outside the input. */
    private View filled(Site site, View x, int dimension, Scale scale) {
        View inside = table(scale, place -> place >= 0 && place <= (double) (scale.length() - 1) ? 1 : 0);
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(x.extents());
        Expr value = kernel.element(x, axes);
        Expr kept = kernel.element(inside, List.of(axes.get(dimension)));
        return kernel.result(
                axes, Expr.select(kept, value, Expr.of(options.fill()).to(value.type())), x.memoryOrder());
    }
}
