package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Resampling.Coordinates;
import dev.isomer.tensor.Resampling.Interpolation;
import dev.isomer.tensor.Resampling.NearestMode;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Resampling. */
final class Resizing extends OnnxNode {
    /** Up to this length, the two roundings in a float's product with a reciprocal cannot reach the next whole number. */
    private static final int EXACT = 1 << 22;

    Resizing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Resizing> table) {
        InputRule reals = FLOAT.optional().decidesShape();
        table.add("Resize", 10, node -> node.resize(node.opset < 11))
                .takes(NUMBER, reals, reals, SIZES.optional())
                .reads("antialias", "axes", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
                .choice("mode", names(Interpolation.values()))
                .choice("coordinate_transformation_mode", names(Coordinates.values()))
                .choice("nearest_mode", names(NearestMode.values()))
                .choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
        table.add("Upsample", 9, node -> node.resize(true))
                .takes(NUMBER, FLOAT.decidesShape())
                .choice("mode", "nearest", "linear");
    }

    private Resampling options(boolean old) {
        Resampling options = Resampling.of(constant("mode", Interpolation.values()));
        if (options.interpolation() != Interpolation.NEAREST && (!type(0).isFloat() || type(0) == DataType.FLOAT64)) {
            throw unsupported("it interpolates " + type(0));
        }
        Coordinates coordinates = constant("coordinate_transformation_mode", Coordinates.values());
        return options.withCoordinates(old ? Coordinates.ASYMMETRIC : coordinates)
                .withNearestMode(old ? NearestMode.FLOOR : constant("nearest_mode", NearestMode.values()))
                .withAntialias(flag("antialias", false))
                .withOutsideExcluded(flag("exclude_outside", false))
                .withCubicCoefficient(real("cubic_coeff_a", -0.75f))
                .withFill(real("extrapolation_value", 0));
    }

    private Tensor resize(boolean old) {
        Tensor x = input(0);
        Resampling plain = options(old);
        int[] axes = axes(integers("axes", from(0)));
        float[] factors = has(old ? 1 : 2) ? value(old ? 1 : 2).listed().toFloatArray() : new float[0];
        List<Dim> sizes = dims(3, "sizes");
        boolean either = factors.length + sizes.size() == axes.length && (factors.length == 0 || sizes.isEmpty());
        require(either, "it needs either scales or sizes, for each of " + axes.length + " axes");
        boolean crops = plain.coordinates() == Coordinates.TF_CROP_AND_RESIZE;
        float[] region = crops && has(1) ? value(1).listed().toFloatArray() : new float[0];
        require(!crops || region.length == 2 * axes.length, "it needs a region of " + 2 * axes.length + " numbers");
        boolean stretches = old || choice("keep_aspect_ratio_policy").equals("stretch");
        boolean scaled = sizes.isEmpty();
        Resampling options = plain;
        for (int i = 0; i < axes.length; i++) {
            boolean kept = scaled ? factors[i] == 1 : stretches && sizes.get(i).isEqualTo(x.dim(axes[i]));
            if (kept && !crops) {
                continue;
            }
            Dim length = x.dim(axes[i]);
            double factor = scaled ? factors[i] : stretches ? ratio(sizes.get(i), axes[i]) : ratio(sizes, axes);
            Dim count =
                    scaled ? scaled(length, factors[i]) : ZERO.plus((long) (factor * (double) length.value() + 0.5));
            if (old && factor < 1 && plain.interpolation() == Interpolation.NEAREST) {
                x = ops.resize(x, plain.withNearestMode(NearestMode.CEIL).withSize(axes[i], count, factor));
            } else if (crops || factor != 1) {
                options = options.withSize(axes[i], count, factor);
                options = crops ? options.withCrop(axes[i], region[i], region[axes.length + i]) : options;
            }
        }
        return options.extents().isEmpty() ? x : ops.resize(x, options);
    }

    /** Multiplies in floats, as exporters expect: 10 × 0.7f is 7, and not just below. A whole factor or divisor keeps a length symbolic. */
    private static Dim scaled(Dim length, float factor) {
        long divisor = Math.round(1.0 / factor);
        boolean multiplies = factor >= 1 && factor <= EXACT && factor == Math.rint(factor);
        boolean divides = divisor > 1 && factor == 1f / divisor && (double) factor * (double) divisor >= 1;
        if (multiplies && length.times((long) factor).isAtMost(Dim.of(4 * EXACT))) {
            return length.times((long) factor);
        } else if (divides && length.isAtMost(Dim.of(EXACT))) {
            return length.div(divisor);
        }
        return ZERO.plus((long) ((float) length.value() * factor));
    }

    private double ratio(Dim size, int axis) {
        return size.value() / (double) input(0).shape(axis);
    }

    /** Returns the one scale that keeps the aspect ratio. */
    private double ratio(List<Dim> sizes, int[] axes) {
        DoubleStream ratios = IntStream.range(0, axes.length).mapToDouble(i -> ratio(sizes.get(i), axes[i]));
        return (choice("keep_aspect_ratio_policy").equals("not_larger") ? ratios.min() : ratios.max()).orElseThrow();
    }
}
