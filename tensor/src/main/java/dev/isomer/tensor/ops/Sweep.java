package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.List;

/** A window's passage along one dimension of an input with {@code length} elements. */
public record Sweep(Window.Span span, long length) {
    private static final Sweep NONE = new Sweep(new Window.Span(1, 1, 1, 0, 0), 1);

    /** Returns the sweeps down and across {@code [batch, channels, …]}. An input of one dimension is one row. */
    static List<Sweep> over(String op, View x, Window window) {
        Shapes.requireFloats(op, x);
        List<Sweep> sweeps = new ArrayList<>(window.spans().size() == 1 ? List.of(NONE) : List.of());
        for (int d = 0; d < window.spans().size(); d++) {
            if (x.rank() != 2 + window.spans().size() || x.shape(2 + d) == 0) {
                throw invalid(op + " with this window takes [batch, channels, "
                        + (window.spans().size() == 1 ? "length" : "height, width")
                        + "] with at least one position, but got " + x);
            }
            sweeps.add(new Sweep(window.spans().get(d), x.shape(2 + d)));
            if (sweeps.getLast().positions() < 1) {
                throw invalid(op + ": the window " + window + " is larger than " + x + " with its padding");
            }
        }
        return sweeps;
    }

    /** Returns the shape of the result that has these channels. */
    static long[] shape(View x, long channels, List<Sweep> sweeps) {
        long across = sweeps.getLast().positions();
        return x.rank() == 3
                ? new long[] {x.shape(0), channels, across}
                : new long[] {x.shape(0), channels, sweeps.getFirst().positions(), across};
    }

    /** Returns {@code [batch, groups, channels of a group, height, width]}. */
    static View grouped(View x, long groups) {
        long channels = x.shape(1) / groups;
        return x.restrided(
                new long[] {x.shape(0), groups, channels, x.rank() == 3 ? 1 : x.shape(2), x.shape(-1)}, new long[] {
                    x.stride(0), channels * x.stride(1), x.stride(1), x.rank() == 3 ? 0 : x.stride(2), x.stride(-1)
                });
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
    static List<Sweep> line(long length) {
        return List.of(NONE, new Sweep(NONE.span, length));
    }

    /** Returns whether there is a position for each element, and none in padding. */
    boolean takesAll() {
        return span.stride() == 1 && !padded();
    }
}
