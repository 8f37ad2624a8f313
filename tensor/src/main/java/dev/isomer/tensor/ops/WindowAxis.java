package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A window's passage along one dimension of an input with {@code length} elements. An image's extents are constants. Those of a
 * line, which is what a convolution in one dimension passes along, may be symbolic, and are never compiled in.
 *
 * @param before the padding before the input, which is negative where the passage starts inside it
 * @param after the padding that was asked for after it; the last position may reach further
 */
record WindowAxis(Size length, int size, int stride, int dilation, int before, int after, Size positions) {
    private static final List<String> DIMENSIONS = List.of("length", "height, width", "depth, height, width");
    private static final Size OPEN = Size.symbol("open", Size.UNBOUNDED);
    private static final Size LONGEST = Size.constant(Integer.MAX_VALUE);

    /** Returns a passage for each dimension of {@code [batch, channels, …]} after the first two. */
    static List<WindowAxis> over(String op, TensorType x, Window window, boolean line) {
        List<WindowAxis> sweeps = new ArrayList<>();
        for (Window.Span span : window.spans()) {
            Size length = length(op, x, window, sweeps.size(), line);
            int before = span.paddingBefore();
            Size room = length.plus(before + span.paddingAfter() - span.reach());
            Size positions = room.div(span.stride()).plus(1);
            if (window.ceilMode()
                    && room.value() % span.stride() != 0
                    && positions.value() * span.stride() < length.value() + before) {
                positions = positions.plus(1);
            }
            if (positions.isAtMost(Size.ZERO)) {
                throw invalid(op + ": the window " + window + " is larger than " + x + " with its padding");
            }
            sweeps.add(new WindowAxis(
                            length, span.size(), span.stride(), span.dilation(), before, span.paddingAfter(), positions)
                    .checked(op, x, line));
        }
        return sweeps;
    }

    /** Returns the passages of a transposed convolution, which are over the input with zeros between its elements. */
    static List<WindowAxis> transposed(
            String op, TensorType x, Window window, List<Integer> outputPadding, boolean line) {
        List<WindowAxis> sweeps = new ArrayList<>();
        for (Window.Span span : window.spans()) {
            Size length = length(op, x, window, sweeps.size(), line);
            Size whole = length.plus(-1).times(span.stride()).plus(span.reach() + outputPadding.get(sweeps.size()));
            Size positions = whole.plus(-span.paddingBefore() - span.paddingAfter());
            if (positions.isAtMost(Size.ZERO)) {
                throw invalid(op + ": the padding of the window " + window + " leaves nothing of " + x);
            }
            int before = (int) (span.reach() - 1 - span.paddingBefore());
            sweeps.add(
                    new WindowAxis(length, span.size(), 1, span.dilation(), before, 0, positions).checked(op, x, line));
        }
        return sweeps;
    }

    private static Size length(String op, TensorType x, Window window, int dimension, boolean line) {
        int count = window.spans().size();
        if (x.rank() != 2 + count || x.dim(2 + dimension).isEqualTo(Size.ZERO)) {
            throw invalid(op + " with this window takes [batch, channels, " + DIMENSIONS.get(count - 1)
                    + "] with at least one position, but got " + x);
        }
        return line ? x.dim(2) : Size.constant(x.dim(2 + dimension).value());
    }

    /** Kernels compute indices in 32 bits. That of a line runs over its channels too. */
    private WindowAxis checked(String op, TensorType x, boolean line) {
        if (!covered().isAtMost(LONGEST) || (line && !covered().times(x.dim(1)).isAtMost(LONGEST))) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    op + ": a dimension of " + x + " has over " + Integer.MAX_VALUE + " elements with its padding");
        }
        return this;
    }

    /** Returns the passage of a window of one element. */
    static WindowAxis single(Size length) {
        return new WindowAxis(length, 1, 1, 1, 0, 0, length);
    }

    /** Returns a line's passage as a kernel knows it, which is the same for every length. */
    WindowAxis open() {
        return new WindowAxis(OPEN, size, stride, dilation, before, after, OPEN);
    }

    boolean isOpen() {
        return length.is(OPEN);
    }

    static Size[] positions(List<WindowAxis> sweeps) {
        return sweeps.stream().map(WindowAxis::positions).toArray(Size[]::new);
    }

    static boolean anyPadded(List<WindowAxis> sweeps) {
        return sweeps.stream().anyMatch(WindowAxis::padded);
    }

    /** Returns an axis for each passage, numbered from 1. */
    static List<Axis> axes(String prefix, List<WindowAxis> sweeps, Function<WindowAxis, Size> extent) {
        List<Axis> axes = new ArrayList<>();
        sweeps.forEach(sweep -> axes.add(axis(prefix + (axes.size() + 1), extent.apply(sweep))));
        return axes;
    }

    /** Returns an axis whose extent is compiled in if it is a constant. */
    static Axis axis(String name, Size extent) {
        return extent.isConstant() ? Axis.of(name, extent.value()) : Axis.dynamic(name);
    }

    static List<Axis> taps(List<WindowAxis> sweeps) {
        return axes("tap", sweeps, sweep -> Size.constant(sweep.size()));
    }

    /** Folds over several axes, the last the fastest. */
    static Expr fold(List<Axis> axes, Expr start, UnaryOperator<Expr> update) {
        return axes.isEmpty()
                ? update.apply(start)
                : Range.of(axes.getFirst()).fold(start, held -> fold(axes.subList(1, axes.size()), held, update));
    }

    /** Returns how much of the padded input the window passes over. */
    Size covered() {
        return positions.plus(-1).times(stride).plus((size - 1L) * dilation + 1);
    }

    boolean padded() {
        return before > 0 || (length.isConstant() ? covered().value() > length.value() : after > 0);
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
        return new WindowAxis(length, size, stride, dilation, before, after, Size.constant(count));
    }

    /** Returns the same passage over an input that holds the padding. */
    WindowAxis overPadded() {
        return new WindowAxis(covered(), size, stride, dilation, 0, 0, positions);
    }
}
