package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The options of {@link Ops#resize}. Immutable: each setter returns a copy. */
public final class Resampling {
    /** How a value between elements is found. An open set. */
    public enum Interpolation {
        /** It is a copy of one element, which the {@link NearestMode} picks. */
        NEAREST,
        /** From the two elements around it. */
        LINEAR,
        /** From the four elements around it, by Keys's kernel. */
        CUBIC
    }

    /** Where in the input the output {@code i} lies. These are ONNX's modes. An open set. */
    public enum Coordinates {
        /** At {@code (i + 0.5) / scale - 0.5}. */
        HALF_PIXEL,
        /** The same, moved so that the centres meet where the scale gives no whole length. */
        HALF_PIXEL_SYMMETRIC,
        /** As {@link #HALF_PIXEL}, but a single output lies at 0. */
        PYTORCH_HALF_PIXEL,
        /** The first and the last outputs lie on the first and the last elements. */
        ALIGN_CORNERS,
        /** At {@code i / scale}. */
        ASYMMETRIC,
        /** At {@code (i + 0.5) / scale}. */
        TF_HALF_PIXEL_FOR_NN,
        /** As {@link #ALIGN_CORNERS}, within each dimension's {@linkplain Resampling#withCrop crop}. */
        TF_CROP_AND_RESIZE
    }

    /** Which element is the nearest. An open set. */
    public enum NearestMode {
        /** The closer one, and in a tie the lower. */
        ROUND_PREFER_FLOOR,
        /** The closer one, and in a tie the higher. */
        ROUND_PREFER_CEIL,
        /** The lower one. */
        FLOOR,
        /** The higher one. */
        CEIL
    }

    /**
     * One dimension that is resized.
     *
     * @param scale what the coordinates are divided by, or 0 for the ratio of the sizes
     * @param from where the crop starts, from 0 for the first element to 1 for the last
     */
    public record Extent(int dimension, Dim size, double scale, double from, double to) {}

    private final Interpolation interpolation;
    private List<Extent> extents = List.of();
    private Coordinates coordinates = Coordinates.HALF_PIXEL;
    private NearestMode nearestMode = NearestMode.ROUND_PREFER_FLOOR;
    private boolean antialias;
    private boolean excludesOutside;
    private float cubicCoefficient = -0.75f;
    private float fill;

    private Resampling(Interpolation interpolation) {
        this.interpolation = interpolation;
    }

    /** Returns options that resize no dimension yet, with {@link Coordinates#HALF_PIXEL}. */
    public static Resampling of(Interpolation interpolation) {
        return new Resampling(interpolation);
    }

    private Resampling with(Consumer<Resampling> change) {
        Resampling copy = new Resampling(interpolation);
        copy.extents = extents;
        copy.coordinates = coordinates;
        copy.nearestMode = nearestMode;
        copy.antialias = antialias;
        copy.excludesOutside = excludesOutside;
        copy.cubicCoefficient = cubicCoefficient;
        copy.fill = fill;
        change.accept(copy);
        return copy;
    }

    private Resampling with(Extent extent) {
        if (!Dim.of(0).isAtMost(extent.size())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "dimension " + extent.dimension() + " cannot be resized to " + extent.size());
        }
        Stream<Extent> others = extents.stream().filter(other -> other.dimension() != extent.dimension());
        return with(
                copy -> copy.extents = Stream.concat(others, Stream.of(extent)).toList());
    }

    /** Gives a dimension a new size. A negative dimension counts from the last. */
    public Resampling withSize(int dimension, long size) {
        return with(new Extent(dimension, Dim.of(0).plus(size), 0, 0, 1));
    }

    /** Does so with a scale for the coordinates that need not be the ratio of the sizes. */
    public Resampling withSize(int dimension, long size, double scale) {
        return withSize(dimension, Dim.of(0).plus(size), scale);
    }

    /** Does so with a size that may be symbolic. A graph then serves every length of that dimension with one plan. */
    public Resampling withSize(int dimension, Dim size, double scale) {
        if (!(scale > 0) || Double.isInfinite(scale)) {
            throw new IsomerException(Reason.INVALID_INPUT, "dimension " + dimension + " cannot be scaled by " + scale);
        }
        return with(new Extent(dimension, size, scale, 0, 1));
    }

    /**
     * Reads only a part of a dimension that has been given a size, where 0 is its first element and 1 its last. It sets {@link
     * Coordinates#TF_CROP_AND_RESIZE}.
     */
    public Resampling withCrop(int dimension, double from, double to) {
        Extent whole = extents.stream()
                .filter(extent -> extent.dimension() == dimension)
                .findFirst()
                .orElseThrow(() -> new IsomerException(
                        Reason.INVALID_INPUT, "dimension " + dimension + " needs a size before a crop"));
        return with(new Extent(dimension, whole.size(), whole.scale(), from, to))
                .withCoordinates(Coordinates.TF_CROP_AND_RESIZE);
    }

    /** Sets where the outputs lie. */
    public Resampling withCoordinates(Coordinates mode) {
        return with(copy -> copy.coordinates = mode);
    }

    /** Sets which element is the nearest. The default is {@link NearestMode#ROUND_PREFER_FLOOR}. */
    public Resampling withNearestMode(NearestMode mode) {
        return with(copy -> copy.nearestMode = mode);
    }

    /** Widens the linear or cubic filter where a dimension shrinks, so that every element counts. */
    public Resampling withAntialias(boolean on) {
        return with(copy -> copy.antialias = on);
    }

    /** Gives no weight to the taps outside the input. By default they repeat its edge. */
    public Resampling withOutsideExcluded(boolean excluded) {
        return with(copy -> copy.excludesOutside = excluded);
    }

    /** Sets the coefficient of Keys's kernel. The default is PyTorch's −0.75; Pillow has −0.5. */
    public Resampling withCubicCoefficient(float coefficient) {
        return with(copy -> copy.cubicCoefficient = coefficient);
    }

    /** Sets the value of the outputs that a crop puts outside the input. The default is 0. */
    public Resampling withFill(float value) {
        return with(copy -> copy.fill = value);
    }

    /** Returns how a value between elements is found. */
    public Interpolation interpolation() {
        return interpolation;
    }

    /** Returns the dimensions that are resized. */
    public List<Extent> extents() {
        return extents;
    }

    /** Returns where the outputs lie. */
    public Coordinates coordinates() {
        return coordinates;
    }

    /** Returns which element is the nearest. */
    public NearestMode nearestMode() {
        return nearestMode;
    }

    /** Returns whether the filter widens where a dimension shrinks. */
    public boolean antialias() {
        return antialias;
    }

    /** Returns whether the taps outside the input have no weight. */
    public boolean excludesOutside() {
        return excludesOutside;
    }

    /** Returns the coefficient of Keys's kernel. */
    public float cubicCoefficient() {
        return cubicCoefficient;
    }

    /** Returns the value of the outputs that a crop puts outside the input. */
    public float fill() {
        return fill;
    }

    @Override
    public String toString() {
        return interpolation + " " + coordinates + " " + extents;
    }
}
