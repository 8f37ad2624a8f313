package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;

/** A window's passage along one dimension of an input with {@code length} elements. */
public record WindowAxis(Window.Span span, long length) {
    private static final WindowAxis NONE = new WindowAxis(new Window.Span(1, 1, 1, 0, 0), 1);

    /** Returns the sweeps down and across {@code [batch, channels, …]}. An input of one dimension is one row. */
    static List<WindowAxis> over(String op, TensorType x, Window window) {
        ShapeRules.requireFloats(op, x);
        List<WindowAxis> sweeps = new ArrayList<>(window.spans().size() == 1 ? List.of(NONE) : List.of());
        for (int d = 0; d < window.spans().size(); d++) {
            if (x.rank() != 2 + window.spans().size() || x.dim(2 + d).value() == 0) {
                throw invalid(op + " with this window takes [batch, channels, "
                        + (window.spans().size() == 1 ? "length" : "height, width")
                        + "] with at least one position, but got " + x);
            }
            sweeps.add(new WindowAxis(window.spans().get(d), x.dim(2 + d).value()));
            if (sweeps.getLast().positions() < 1) {
                throw invalid(op + ": the window " + window + " is larger than " + x + " with its padding");
            }
        }
        return sweeps;
    }

    /** Returns the type of the result that has these channels. */
    static TensorType result(TensorType x, Size channels, List<WindowAxis> sweeps) {
        Size[] positions = x.rank() == 3
                ? Shapes.of(sweeps.getLast().positions())
                : Shapes.of(sweeps.getFirst().positions(), sweeps.getLast().positions());
        return TensorType.of(ElementType.F32, Shapes.append(new Size[] {x.dim(0), channels}, positions));
    }

    /** Returns {@code [batch, groups, channels of a group, height, width]}. */
    static View grouped(View x, long groups) {
        Size channels = x.dim(1).div(groups);
        boolean line = x.rank() == 3;
        return x.restrided(
                new Size[] {x.dim(0), Size.constant(groups), channels, line ? Size.ONE : x.dim(2), x.dim(-1)},
                new Size[] {x.step(0), x.step(1).times(channels), x.step(1), line ? Size.ZERO : x.step(2), x.step(-1)});
    }

    private long reach() {
        return (span.size() - 1L) * span.dilation() + 1;
    }

    long positions() {
        return Math.floorDiv(length + span.paddingBefore() + span.paddingAfter() - reach(), span.stride()) + 1;
    }

    /** Returns how much of the padded input the window passes over. */
    long covered() {
        return (positions() - 1) * span.stride() + reach();
    }

    boolean padded() {
        return span.paddingBefore() > 0 || covered() > length;
    }

    /** Returns the index, in the padded input, of one tap at one position. */
    Expr tap(Expr position, Expr tap) {
        return position.mul(span.stride()).add(tap.mul(span.dilation()));
    }

    /** Returns an index of the padded input as one of the input itself. */
    Expr unpadded(Expr index) {
        return index.sub(span.paddingBefore());
    }

    /** Returns the sweeps of a window of one element along one row. */
    static List<WindowAxis> line(long length) {
        return List.of(NONE, new WindowAxis(NONE.span, length));
    }

    /** Returns whether there is a position for each element, and none in padding. */
    boolean takesAll() {
        return span.stride() == 1 && !padded();
    }
}
