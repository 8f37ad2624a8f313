package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.kernel.Axes.append;
import static dev.isomer.tensor.kernel.Axes.index;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Reductions along a row, where there may be too few rows to fill a vector. Sixteen partial results take every sixteenth
 * term, as a stage {@code NAME_lanes} whose last axis vectorizes; they are then folded in order.
 *
 * @param axes those that name a row
 * @param end the index at which a row stops
 */
record RowReductions(List<Axis> axes, Axis column, Expr end) {
    private static final int PARTIALS = 16;
    static final int BLOCK = PARTIALS * Reductions.BLOCK;

    /** Returns the sum of what {@code update} adds. Each partial sum is itself a nest, in blocks of 256 of its terms. */
    Expr sum(String name, UnaryOperator<Expr> update) {
        return sum(name, SumBlocks.of(column, BLOCK), update);
    }

    /** Returns such a sum in the given blocks, which start at multiples of 16. */
    Expr sum(String name, SumBlocks blocks, UnaryOperator<Expr> update) {
        Axis lane = Axis.of("lane", PARTIALS);
        Axis block = blocks.axis();
        Expr zero = Expr.of(0f);
        Expr part = Range.of(column, blocks.from().add(lane), blocks.to().min(end))
                .every(PARTIALS)
                .fold(zero, update);
        Stage lanes =
                Stage.of(name + "_lanes", append(axes, lane), Range.of(block).fold(zero, total -> total.add(part)));
        return Range.of(lane).fold(zero, total -> total.add(lanes.at(index(axes, lane))));
    }

    /**
     * Returns the largest score, to subtract before {@code exp}. It passes over NaNs, which {@code exp} then spreads, and
     * is 0 for a row with nothing above −∞, whose weights are then all 0.
     */
    Expr peak(String name, Expr score) {
        Axis lane = Axis.of("lane", PARTIALS);
        Expr none = Expr.of(Float.NEGATIVE_INFINITY);
        Expr part = Range.of(column, lane, end).every(PARTIALS).fold(none, most -> larger(score, most));
        Stage lanes = Stage.of(name + "_lanes", append(axes, lane), part);
        Expr peak = Range.of(lane).fold(none, most -> larger(lanes.at(index(axes, lane)), most));
        return select(peak.eq(none), Expr.of(0f), peak);
    }

    private static Expr larger(Expr value, Expr most) {
        return select(value.gt(most), value, most);
    }

    /** Makes a value of the row a stage, so that it is computed once, and reads it. */
    Expr once(String name, Expr value) {
        return Stage.of(name, axes, value).at(index(axes));
    }

    /** Returns {@code part / total}, and 0 where a row had no weight at all. */
    static Expr share(Expr part, Expr total) {
        return select(total.eq(Expr.of(0f)), Expr.of(0f), part.div(total));
    }
}
