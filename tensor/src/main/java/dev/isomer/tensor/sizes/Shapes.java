package dev.isomer.tensor.sizes;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Arithmetic on shapes, whose extents may be symbolic. No method changes its arguments. */
public final class Shapes {
    private static final int MAX_RANK = 8;

    /** The most elements of a tensor, and the largest stride. */
    public static final long MAX_ELEMENTS = 1L << 44;

    private Shapes() {}

    public static Size[] of(long... extents) {
        Size[] shape = new Size[extents.length];
        for (int d = 0; d < shape.length; d++) {
            shape[d] = Size.constant(extents[d]);
        }
        return shape;
    }

    public static Size[] of(List<? extends Dim> extents) {
        return extents.toArray(new Size[0]);
    }

    /** Returns the extents as numbers, which specialises a program on those that are symbolic. */
    public static long[] values(Size[] shape) {
        long[] values = new long[shape.length];
        for (int d = 0; d < values.length; d++) {
            values[d] = shape[d].value();
        }
        return values;
    }

    /** Returns the shape where the symbols have these values. */
    public static Size[] fixedAt(Size[] shape, Map<String, Long> values) {
        Size[] fixed = new Size[shape.length];
        for (int d = 0; d < fixed.length; d++) {
            fixed[d] = shape[d].fixedAt(values);
        }
        return fixed;
    }

    /** Returns a shape for a message, with the extents of the run at hand. */
    public static String text(Size[] shape) {
        return Arrays.stream(shape)
                .map(extent -> Guards.gathering() ? Long.toString(extent.example()) : extent.formula())
                .toList()
                .toString();
    }

    /** Returns a user's shape, if it is within the limits. A symbolic one is checked for each run again. */
    public static Size[] checked(Size[] shape) {
        double elements = 1;
        boolean tooLong = shape.length > MAX_RANK;
        for (Size extent : shape) {
            if (!Size.ZERO.isAtMost(extent)) {
                throw new IsomerException(Reason.INVALID_INPUT, "the shape " + text(shape) + " has a negative extent");
            }
            tooLong |= extent.example() > Integer.MAX_VALUE;
            elements *= (double) Math.max(1, extent.example());
        }
        if (tooLong || elements > (double) MAX_ELEMENTS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the shape " + text(shape) + " is past the limits: " + MAX_RANK
                            + " dimensions of 2147483647 elements each, and 2^44 in all");
        }
        return shape;
    }

    /** Returns the number of elements. */
    public static Size count(Size... shape) {
        Size count = Size.ONE;
        for (Size extent : shape) {
            count = count.times(extent);
        }
        return count;
    }

    public static Size[] denseStrides(Size[] shape) {
        Size[] strides = new Size[shape.length];
        Size stride = Size.ONE;
        for (int d = shape.length - 1; d >= 0; d--) {
            strides[d] = stride;
            stride = stride.times(shape[d]);
        }
        return strides;
    }

    /** Returns whether two shapes are equal in the run at hand. */
    public static boolean equal(Size[] a, Size[] b) {
        boolean equal = a.length == b.length;
        for (int d = 0; equal && d < a.length; d++) {
            equal = a[d].isEqualTo(b[d]);
        }
        return equal;
    }

    /** Returns the shape that both broadcast to, or null if there is none. */
    public static Size @Nullable [] broadcast(Size[] a, Size[] b) {
        Size[] shape = (a.length >= b.length ? a : b).clone();
        Size[] shorter = a.length >= b.length ? b : a;
        for (int d = 0; d < shorter.length; d++) {
            int at = d + shape.length - shorter.length;
            // Asking for equality first keeps a size of 1 in the run at hand from becoming a case of its own.
            if (shape[at].is(1)) {
                shape[at] = shorter[d];
            } else if (!shorter[d].is(1) && !shorter[d].isEqualTo(shape[at]) && !shorter[d].isEqualTo(Size.ONE)) {
                if (!shape[at].isEqualTo(Size.ONE)) {
                    return null;
                }
                shape[at] = shorter[d];
            }
        }
        return shape;
    }

    /** Returns whether {@code shape} broadcasts to {@code wanted}. */
    public static boolean broadcastsTo(Size[] shape, Size[] wanted) {
        boolean fits = shape.length <= wanted.length;
        for (int d = 0; fits && d < shape.length; d++) {
            fits = shape[d].is(1)
                    || shape[d].isEqualTo(wanted[d + wanted.length - shape.length])
                    || shape[d].isEqualTo(Size.ONE);
        }
        return fits;
    }

    /** Returns all but the last {@code dropped} extents, and then {@code last}. */
    public static Size[] ending(Size[] shape, int dropped, Size... last) {
        Size[] changed = Arrays.copyOf(shape, shape.length - dropped + last.length);
        System.arraycopy(last, 0, changed, shape.length - dropped, last.length);
        return changed;
    }

    public static Size[] append(Size[] leading, Size... last) {
        return ending(leading, 0, last);
    }

    /** Returns the shape with another extent for one dimension. */
    public static Size[] with(Size[] shape, int dimension, Size extent) {
        Size[] changed = shape.clone();
        changed[dimension] = extent;
        return changed;
    }

    /** Returns the shape whose dimension {@code d} is this one's {@code order[d]}. */
    public static Size[] permuted(Size[] shape, int[] order) {
        Size[] changed = new Size[order.length];
        for (int d = 0; d < order.length; d++) {
            changed[d] = shape[order[d]];
        }
        return changed;
    }

    /** Returns the permutation that undoes {@code order}. */
    public static int[] inverse(int[] order) {
        int[] inverse = new int[order.length];
        for (int d = 0; d < order.length; d++) {
            inverse[order[d]] = d;
        }
        return inverse;
    }
}
