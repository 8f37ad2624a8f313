package dev.isomer.compiler;

import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Nodes;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The indices of an axis that a fold visits, in rising order. Bounds may depend on outer axes and on loaded integers,
 * and are clamped to the axis. A term outside the range is skipped, not multiplied by zero.
 */
public final class Range {
    private final Axis axis;
    private final Expr from;
    private final Expr to;
    private final int step;

    private Range(Axis axis, Expr from, Expr to, int step) {
        this.axis = axis;
        this.from = from;
        this.to = to;
        this.step = step;
    }

    /** Returns every index of {@code axis}. */
    public static Range of(Axis axis) {
        return new Range(axis, Expr.of(0), axis.extent(), 1);
    }

    /** Returns the indices of {@code axis} from {@code from} up to, but not including, {@code to}. */
    public static Range of(Axis axis, Expr from, Expr to) {
        return new Range(axis, from, to, 1);
    }

    /** Returns the indices of {@code axis} from {@code from} up to, but not including, {@code to}. */
    public static Range of(Axis axis, int from, Expr to) {
        return of(axis, Expr.of(from), to);
    }

    /** Returns the indices of {@code axis} from {@code from} up to, but not including, {@code to}. */
    public static Range of(Axis axis, Expr from, int to) {
        return of(axis, from, Expr.of(to));
    }

    /** Returns the indices of {@code axis} from {@code from} up to, but not including, {@code to}. */
    public static Range of(Axis axis, int from, int to) {
        return of(axis, Expr.of(from), Expr.of(to));
    }

    /** Returns every {@code step}th index of this range, starting with its first. */
    public Range every(int step) {
        Nodes.require(step > 0, "the step of a range over " + axis.name() + " must be positive, not " + step);
        return new Range(axis, from, to, step);
    }

    /**
     * Starts from {@code initial} and applies {@code update} once for each index, in order. No schedule reorders it.
     *
     * <pre>{@code Range.of(k).fold(Expr.of(0f), sum -> sum.add(x.at(k)))}</pre>
     */
    public Expr fold(Expr initial, UnaryOperator<Expr> update) {
        return foldAll(List.of(initial), carried -> List.of(update.apply(carried.getFirst())))
                .getFirst();
    }

    /** Folds from an i32 constant. */
    public Expr fold(int initial, UnaryOperator<Expr> update) {
        return fold(Expr.of(initial), update);
    }

    /** Folds from an i64 constant. */
    public Expr fold(long initial, UnaryOperator<Expr> update) {
        return fold(Expr.ofLong(initial), update);
    }

    /** Folds from an f32 constant. */
    public Expr fold(float initial, UnaryOperator<Expr> update) {
        return fold(Expr.of(initial), update);
    }

    /** Folds from an f64 constant. */
    public Expr fold(double initial, UnaryOperator<Expr> update) {
        return fold(Expr.of(initial), update);
    }

    /** Folds several values at once. Each update sees all the values of the step before. */
    public List<Expr> foldAll(List<Expr> initial, UnaryOperator<List<Expr>> update) {
        return Fold.results(axis, from, to, step, initial, update);
    }
}
