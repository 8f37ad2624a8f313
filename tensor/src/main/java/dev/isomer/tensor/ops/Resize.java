package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/**
 * Resampling, a dimension at a time from the first. Which elements each output reads, and by what weights, is tabulated
 * first, in f64. In a graph the result lies in memory as the input does.
 */
public record Resize(Resampling options) implements TensorOp.Single {
    /** The most entries in one dimension's table. */
    private static final int MOST_ENTRIES = 1 << 24;

    /** One dimension of {@code length} elements that becomes {@code count}. {@code from} and {@code to} are the crop's. */
    private record Scale(Size length, Size count, double factor, double from, double to) {}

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
        scales(x).forEach((d, scale) -> shape[d] = scale.count());
        return TensorType.of(x.element().scalarType().elementType(), shape);
    }

    private Map<Integer, Scale> scales(TensorType x) {
        Map<Integer, Scale> scales = new TreeMap<>();
        for (Resampling.Extent extent : options.extents()) {
            int d = x.dimension(extent.dimension());
            Size length = x.dim(d);
            Size count = (Size) extent.size();
            if (length.isEqualTo(Size.ZERO) && !count.isEqualTo(Size.ZERO)) {
                throw invalid("dimension " + d + " of " + x + " has no element to resize");
            }
            double factor =
                    extent.scale() > 0 ? extent.scale() : count.is(0) ? 1 : count.value() / (double) length.value();
            long most = (long) (MOST_ENTRIES / (copies() ? 1 : 2 * reach(factor)));
            if (most == 0 || !count.isAtMost(Size.constant(most))) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "resizing dimension " + d + " of " + x + " to " + extent.size() + " takes a table of over "
                                + MOST_ENTRIES + " numbers");
            }
            if (scales.put(d, new Scale(length, count, factor, extent.from(), extent.to())) != null) {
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

    /** Returns where in the input an output lies, as an f64. */
    private Expr source(KernelBuilder kernel, Scale scale, Axis output) {
        Expr i = output.toDouble();
        Expr length = kernel.integer(scale.length()).toDouble();
        Expr last = length.sub(1);
        Expr width = length.mul(scale.factor());
        Expr alone = output.extent().eq(1);
        Expr centred = i.add(0.5).div(scale.factor()).sub(0.5);
        return switch (options.coordinates()) {
            case HALF_PIXEL -> centred;
            case ASYMMETRIC -> i.div(scale.factor());
            case ALIGN_CORNERS -> select(alone, 0.0, i.mul(last).div(width.sub(1)));
            case PYTORCH_HALF_PIXEL -> select(alone, 0.0, centred);
            case HALF_PIXEL_SYMMETRIC ->
                centred.add(length.div(2)
                        .mul(Expr.of(1.0).sub(output.extent().toDouble().div(width))));
            case TF_HALF_PIXEL_FOR_NN -> centred.add(0.5);
            case TF_CROP_AND_RESIZE ->
                last.mul(select(alone, 0.5, i.div(width.sub(1)))
                        .mul(scale.to() - scale.from())
                        .add(scale.from()));
        };
    }

    /** Returns an integer for each output, from where it lies and the input's last index. */
    private View table(Site site, Scale scale, BinaryOperator<Expr> entry) {
        KernelBuilder kernel = new KernelBuilder(site, "places");
        Axis output = kernel.axis(scale.count());
        return kernel.result(List.of(output), entry.apply(source(kernel, scale, output), last(kernel, scale)));
    }

    private static Expr last(KernelBuilder kernel, Scale scale) {
        return kernel.integer(scale.length()).sub(1);
    }

    private View nearest(Site site, View x, Map<Integer, Scale> scales) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> own = kernel.axes(x.extents());
        List<Axis> axes = new ArrayList<>(own);
        Expr[] index = Axes.index(own);
        scales.forEach((d, scale) -> {
            axes.set(d, kernel.axis(scale.count()));
            index[d] = kernel.element(
                    table(site, scale, (place, _) -> rounded(place).toInt()), List.of(axes.get(d)));
        });
        return kernel.result(axes, kernel.input(x, own).at(index), x.memoryOrder());
    }

    private Expr rounded(Expr given) {
        // The quotient that gave the place was rounded, which must not move it off a whole number or a half.
        Expr halves = given.mul(2).round();
        Expr place = select(given.mul(2).sub(halves).abs().lt(1e-9), halves.div(2), given);
        return switch (options.nearestMode()) {
            case FLOOR -> place.floor();
            case CEIL -> place.ceil();
            case ROUND_PREFER_CEIL -> place.add(0.5).floor();
            case ROUND_PREFER_FLOOR -> place.sub(0.5).ceil();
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
    private Expr filter(Expr t) {
        double a = options.cubicCoefficient();
        if (options.interpolation() == Resampling.Interpolation.LINEAR) {
            return Expr.of(1.0).sub(t).max(0);
        }
        Expr near = t.mul(a + 2).sub(a + 3).mul(t).mul(t).add(1);
        Expr far = t.sub(5).mul(t).add(8).mul(t).sub(4).mul(a);
        return select(t.le(1), near, select(t.lt(2), far, 0.0));
    }

    /** Returns each output's weights, {@code [outputs, taps]}, which add up to 1. */
    private View weights(Site site, Scale scale, int half) {
        KernelBuilder kernel = new KernelBuilder(site, "weights");
        Axis output = kernel.axis(scale.count());
        Axis tap = kernel.fixed("tap", 2L * half);
        Expr centre = source(kernel, scale, output);
        Expr last = last(kernel, scale).toDouble();
        UnaryOperator<Expr> share = number -> {
            Expr place = centre.floor().add(1 - half).add(number.toDouble());
            Expr weight = filter(place.sub(centre).abs().mul(squeeze(scale.factor())));
            return options.excludesOutside() ? select(inside(place, last), weight, 0.0) : weight;
        };
        Axis other = Axis.of("other", 2L * half);
        Expr sum = Range.of(other).fold(0.0, held -> held.add(share.apply(other)));
        Expr total = Stage.of("total", List.of(output), sum).at(output);
        return kernel.result(
                List.of(output, tap),
                select(total.eq(0), 0.0, share.apply(tap).div(total)).toFloat());
    }

    private static Expr inside(Expr place, Expr last) {
        return place.ge(0).and(place.le(last.toDouble()));
    }

    private View interpolated(Site site, View x, int dimension, Scale scale) {
        int half = (int) reach(scale.factor());
        // Further out than this, every tap reads the edge.
        View firsts = table(
                site,
                scale,
                (place, last) -> place.floor()
                        .max(-half)
                        .min(last.toDouble().add(half))
                        .add(1 - half)
                        .toInt());
        View weights = weights(site, scale, half);
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> own = kernel.axes(x.extents());
        List<Axis> axes = new ArrayList<>(own);
        Axis output = kernel.axis(scale.count());
        Axis tap = kernel.fixed("tap", 2L * half);
        axes.set(dimension, output);
        Expr[] index = Axes.index(own);
        index[dimension] = kernel.element(firsts, List.of(output)).add(tap);
        Expr weight = kernel.element(weights, List.of(output, tap));
        Expr element = kernel.input(x, own).clampedAt(index);
        return kernel.result(
                axes, Range.of(tap).fold(Expr.of(0f), sum -> Expr.fma(element, weight, sum)), x.memoryOrder());
    }

    /** Replaces the outputs that the crop puts outside the input. */
    private View filled(Site site, View x, int dimension, Scale scale) {
        View inside = table(site, scale, Resize::inside);
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(x.extents());
        Expr value = kernel.element(x, axes);
        Expr kept = kernel.element(inside, List.of(axes.get(dimension)));
        return kernel.result(axes, select(kept, value, Expr.of(options.fill()).to(value.type())), x.memoryOrder());
    }
}
