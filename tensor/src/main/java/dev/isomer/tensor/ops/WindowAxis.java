package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;

/**
 * A window's passage along one dimension of an input with {@code length} elements.
 *
 * @param before the padding before the input, which is negative where the passage starts inside it
 * @param after the padding that was asked for after it; the last position may reach further
 */
record WindowAxis(long length, int size, int stride, int dilation, int before, int after, long positions) {
    private static final List<String> DIMENSIONS = List.of("length", "height, width", "depth, height, width");

    /** Returns a passage for each dimension of {@code [batch, channels, …]} after the first two. */
    static List<WindowAxis> over(String op, TensorType x, Window window) {
        List<WindowAxis> sweeps = new ArrayList<>();
        for (Window.Span span : window.spans()) {
            long length = length(op, x, window, sweeps.size());
            int before = span.paddingBefore();
            long room = length + before + span.paddingAfter() - reach(span.size(), span.dilation());
            long positions = Math.floorDiv(room, span.stride()) + 1;
            if (window.ceilMode() && room % span.stride() != 0 && positions * span.stride() < length + before) {
                positions++;
            }
            if (positions < 1) {
                throw invalid(op + ": the window " + window + " is larger than " + x + " with its padding");
            }
            sweeps.add(new WindowAxis(
                            length, span.size(), span.stride(), span.dilation(), before, span.paddingAfter(), positions)
                    .checked(op, x));
        }
        return sweeps;
    }

    /** Returns the passages of a transposed convolution, which are over the input with zeros between its elements. */
    static List<WindowAxis> transposed(String op, TensorType x, Window window, List<Integer> outputPadding) {
        List<WindowAxis> sweeps = new ArrayList<>();
        for (Window.Span span : window.spans()) {
            long length = length(op, x, window, sweeps.size());
            long reach = reach(span.size(), span.dilation());
            long whole = (length - 1) * span.stride() + reach + outputPadding.get(sweeps.size());
            long positions = whole - span.paddingBefore() - span.paddingAfter();
            if (positions < 1) {
                throw invalid(op + ": the padding of the window " + window + " leaves nothing of " + x);
            }
            int before = (int) (reach - 1 - span.paddingBefore());
            sweeps.add(new WindowAxis(length, span.size(), 1, span.dilation(), before, 0, positions).checked(op, x));
        }
        return sweeps;
    }

    private static long length(String op, TensorType x, Window window, int dimension) {
        int count = window.spans().size();
        if (x.rank() != 2 + count || x.dim(2 + dimension).value() == 0) {
            throw invalid(op + " with this window takes [batch, channels, " + DIMENSIONS.get(count - 1)
                    + "] with at least one position, but got " + x);
        }
        return x.dim(2 + dimension).value();
    }

    /** Kernels compute indices in 32 bits. */
    private WindowAxis checked(String op, TensorType x) {
        if (covered() > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    op + ": a dimension of " + x + " has over " + Integer.MAX_VALUE + " elements with its padding");
        }
        return this;
    }

    /** Returns the passage of a window of one element. */
    static WindowAxis line(long length) {
        return new WindowAxis(length, 1, 1, 1, 0, 0, length);
    }

    static Size[] positions(List<WindowAxis> sweeps) {
        return Shapes.of(sweeps.stream().mapToLong(WindowAxis::positions).toArray());
    }

    static boolean anyPadded(List<WindowAxis> sweeps) {
        return sweeps.stream().anyMatch(WindowAxis::padded);
    }

    /** Returns an axis for each passage, numbered from 1. */
    static List<Axis> axes(String prefix, List<WindowAxis> sweeps, ToLongFunction<WindowAxis> extent) {
        List<Axis> axes = new ArrayList<>();
        sweeps.forEach(sweep -> axes.add(Axis.of(prefix + (axes.size() + 1), extent.applyAsLong(sweep))));
        return axes;
    }

    /** Folds over several axes, the last the fastest. */
    static Expr fold(List<Axis> axes, Expr start, UnaryOperator<Expr> update) {
        return axes.isEmpty()
                ? update.apply(start)
                : Range.of(axes.getFirst()).fold(start, held -> fold(axes.subList(1, axes.size()), held, update));
    }

    private static long reach(int size, int dilation) {
        return (size - 1L) * dilation + 1;
    }

    /** Returns how much of the padded input the window passes over. */
    long covered() {
        return (positions - 1) * stride + reach(size, dilation);
    }

    boolean padded() {
        return before > 0 || covered() > length;
    }

    /** Returns whether each position reads just the element with its own index. */
    boolean pointwise() {
        return size == 1 && stride == 1 && !padded();
    }

    /** Returns the index, in the padded input, of one tap at one position. */
    Expr tap(Expr position, Expr tap) {
        return position.mul(stride).add(tap.mul(dilation));
    }

    WindowAxis withPositions(long count) {
        return new WindowAxis(length, size, stride, dilation, before, after, count);
    }

    /** Returns the same passage over an input that holds the padding. */
    WindowAxis overPadded() {
        return new WindowAxis(covered(), size, stride, dilation, 0, 0, positions);
    }
}
