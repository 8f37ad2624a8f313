package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.KernelBuilder;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** Resampling, an axis at a time. Which elements each output reads, and by what weights, is tabulated on the host. */
final class Resizing {
    /** One axis of {@code length} elements that becomes {@code count}. {@code from} and {@code to} are the crop's. */
    private record Scale(long length, long count, double factor, double from, double to) {}

    private Resizing() {}

    static void define(Operators table) {
        table.add("Resize", 10, "n f?! f?! i?!", Resizing::resize)
                .with("antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic")
                .with("coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners"
                        + "|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize")
                .with("keep_aspect_ratio_policy=stretch|not_larger|not_smaller")
                .with("nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil");
        table.add("Upsample", 9, "n f!", Resizing::resize).with("mode=nearest|linear");
    }

    private static View resize(Operation op) {
        View x = op.input(0);
        String mode = op.choice("mode");
        if (!mode.equals("nearest") && !x.type().isFloat()) {
            throw op.unsupported("it interpolates integers");
        }
        Map<Integer, Scale> scales = scales(op);
        Map<Integer, int[]> nearest = new HashMap<>();
        for (Map.Entry<Integer, Scale> entry : scales.entrySet()) {
            Scale scale = entry.getValue();
            if (mode.equals("nearest")) {
                nearest.put(entry.getKey(), nearest(op, scale));
            } else {
                x = interpolated(op, x, entry.getKey(), scale, mode.equals("cubic"));
            }
        }
        x = Gathering.picked(op, x, nearest);
        if (transformation(op).equals("tf_crop_and_resize")) {
            float outside = op.real("extrapolation_value", 0);
            for (Map.Entry<Integer, Scale> entry : scales.entrySet()) {
                Scale scale = entry.getValue();
                DoubleUnaryOperator source = source(op, scale);
                int[] inside = Gathering.table(op, scale.count(), i -> {
                    double place = source.applyAsDouble((double) i);
                    return place >= 0 && place <= (double) (scale.length() - 1) ? 1 : 0;
                });
                x = op.map(
                        x,
                        Reshaping.along(op, Literals.list(inside), x, entry.getKey()),
                        (v, kept) -> Expr.select(kept, v, v.isFloat() ? Expr.of(outside) : Expr.of((int) outside)));
            }
        }
        return x;
    }

    private static boolean old(Operation op) {
        return op.opset() < 11 || op.name().equals("Upsample");
    }

    private static String transformation(Operation op) {
        return old(op) ? "asymmetric" : op.choice("coordinate_transformation_mode");
    }

    /** Returns the axes that change. */
    private static Map<Integer, Scale> scales(Operation op) {
        View x = op.input(0);
        int[] axes = op.axes(op.integers("axes", Reducing.from(0, x)), x.rank());
        int position = old(op) ? 1 : 2;
        float[] factors = op.has(position) ? op.reals(position) : new float[0];
        int[] sizes = op.has(3) ? op.integers(3) : new int[0];
        op.require(
                Math.max(factors.length, sizes.length) == axes.length && Math.min(factors.length, sizes.length) == 0,
                "it needs either scales or sizes, for each of " + axes.length + " axes");
        boolean crops = transformation(op).equals("tf_crop_and_resize");
        float[] region = crops && op.has(1) ? op.reals(1) : new float[0];
        op.require(!crops || region.length == 2 * axes.length, "it needs a region of " + 2 * axes.length + " numbers");
        String policy = old(op) ? "stretch" : op.choice("keep_aspect_ratio_policy");
        DoubleSummaryStatistics ratios = IntStream.range(0, sizes.length)
                .mapToDouble(i -> sizes[i] / (double) x.shape(axes[i]))
                .summaryStatistics();
        Map<Integer, Scale> scales = new TreeMap<>();
        for (int i = 0; i < axes.length; i++) {
            double length = (double) x.shape(axes[i]);
            double factor = sizes.length == 0
                    ? factors[i]
                    : policy.equals("stretch")
                            ? sizes[i] / length
                            : policy.equals("not_larger") ? ratios.getMin() : ratios.getMax();
            // A product in floats is what exporters expect: 10 × 0.7f is 7, and not just below.
            long count = sizes.length == 0
                    ? (long) ((float) length * factors[i])
                    : policy.equals("stretch") ? sizes[i] : (long) (factor * length + 0.5);
            if (crops || count != x.shape(axes[i]) || (factor != 1 && count > 0)) {
                op.require(factor > 0 && length > 0, "axis " + axes[i] + " of " + x + " cannot be scaled by " + factor);
                op.requireListable(count);
                scales.put(
                        axes[i],
                        new Scale(
                                x.shape(axes[i]),
                                count,
                                factor,
                                crops ? region[i] : 0,
                                crops ? region[axes.length + i] : 1));
            }
        }
        return scales;
    }

    /** Returns where in the input each output lies. */
    private static DoubleUnaryOperator source(Operation op, Scale scale) {
        double last = (double) (scale.length() - 1);
        double width = scale.factor() * (double) scale.length();
        DoubleUnaryOperator centred = i -> (i + 0.5) / scale.factor() - 0.5;
        return switch (transformation(op)) {
            case "asymmetric" -> i -> i / scale.factor();
            case "align_corners" -> i -> scale.count() == 1 ? 0 : i * last / (width - 1);
            case "pytorch_half_pixel" -> scale.count() > 1 ? centred : _ -> 0;
            case "half_pixel_symmetric" ->
                centred.andThen(place -> place + (last + 1) / 2 * (1 - (double) scale.count() / width));
            case "tf_half_pixel_for_nn" -> centred.andThen(place -> place + 0.5);
            case "tf_crop_and_resize" ->
                i -> last * (scale.from() + (scale.to() - scale.from()) * (scale.count() == 1 ? 0.5 : i / (width - 1)));
            default -> centred;
        };
    }

    /** Returns the element that each output copies. */
    private static int[] nearest(Operation op, Scale scale) {
        DoubleUnaryOperator rounding =
                switch (old(op) ? (scale.factor() < 1 ? "ceil" : "floor") : op.choice("nearest_mode")) {
                    case "floor" -> Math::floor;
                    case "ceil" -> Math::ceil;
                    case "round_prefer_ceil" -> place -> Math.floor(place + 0.5);
                    default -> place -> Math.ceil(place - 0.5);
                };
        // The quotient that gave the place was rounded, which must not move it off a whole number or a half.
        DoubleUnaryOperator whole = source(op, scale)
                .andThen(place -> Math.abs(place * 2 - Math.rint(place * 2)) < 1e-9 ? Math.rint(place * 2) / 2 : place)
                .andThen(rounding);
        return Gathering.table(
                op, scale.count(), i -> Math.clamp((long) whole.applyAsDouble((double) i), 0, scale.length() - 1));
    }

    private static View interpolated(Operation op, View x, int axis, Scale scale, boolean cubic) {
        double squeeze = op.flag("antialias", false) ? Math.min(1, scale.factor()) : 1;
        int half = (int) Math.min(Operation.MOST_LISTED, Math.ceil((cubic ? 2 : 1) / squeeze));
        int taps = 2 * half;
        op.requireListable(Math.max(1, scale.count()) * taps);
        int[] places = new int[(int) scale.count() * taps];
        float[] weights = new float[places.length];
        double a = op.real("cubic_coeff_a", -0.75f);
        boolean excludes = op.flag("exclude_outside", false);
        DoubleUnaryOperator source = source(op, scale);
        for (int i = 0; i < scale.count(); i++) {
            double centre = source.applyAsDouble(i);
            double[] shares = new double[taps];
            double total = 0;
            for (int tap = 0; tap < taps; tap++) {
                double place = Math.floor(centre) + 1 - half + tap;
                double t = Math.abs(place - centre) * squeeze;
                places[i * taps + tap] = Math.clamp((long) place, 0, (int) scale.length() - 1);
                shares[tap] =
                        excludes && place != places[i * taps + tap] ? 0 : cubic ? cubic(a, t) : Math.max(0, 1 - t);
                total += shares[tap];
            }
            for (int tap = 0; tap < taps; tap++) {
                weights[i * taps + tap] = (float) (total == 0 ? 0 : shares[tap] / total);
            }
        }
        KernelBuilder sketch = op.sketch();
        List<Axis> own = sketch.axes(x.shape());
        List<Axis> axes = new ArrayList<>(own);
        axes.set(axis, sketch.axis(scale.count()));
        List<Axis> table = List.of(axes.get(axis), sketch.fixed("tap", taps));
        Expr[] index = Shapes.index(own);
        index[axis] = sketch.element((View) Tensor.copyOf(places, scale.count(), taps), table);
        Expr weight = sketch.element((View) Tensor.copyOf(weights, scale.count(), taps), table);
        Expr element = sketch.input(x, own).at(index);
        return sketch.result(
                axes,
                Range.of(table.getLast()).fold(Expr.of(0f), sum -> Expr.fma(element, weight, sum)),
                Shapes.memoryOrder(x));
    }

    /** Returns Keys's cubic kernel at the distance {@code t}. */
    private static double cubic(double a, double t) {
        return t <= 1 ? ((a + 2) * t - (a + 3)) * t * t + 1 : t < 2 ? a * (((t - 5) * t + 8) * t - 4) : 0;
    }
}
