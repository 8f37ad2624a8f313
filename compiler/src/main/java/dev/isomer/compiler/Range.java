package dev.isomer.compiler;

import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Sweeps;
import java.util.ArrayList;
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

    /**
     * Returns the value of a fold after each of its steps: as an expression of the axis, the value once that index has been
     * taken. An index outside the range leaves the value as it was. The axis must be one of the stage's own, and its loop is
     * sequential. A stage has one scan, outside any fold. For elements that read each other's past, see {@link State}.
     *
     * <pre>{@code Stage.of("sums", List.of(row, t), Range.of(t).scan(0f, sum -> sum.add(x.at(row, t))))}</pre>
     */
    public Expr scan(Expr initial, UnaryOperator<Expr> update) {
        return scanAll(List.of(initial), carried -> List.of(update.apply(carried.getFirst())))
                .getFirst();
    }

    /** Scans from an i32 constant. */
    public Expr scan(int initial, UnaryOperator<Expr> update) {
        return scan(Expr.of(initial), update);
    }

    /** Scans from an i64 constant. */
    public Expr scan(long initial, UnaryOperator<Expr> update) {
        return scan(Expr.ofLong(initial), update);
    }

    /** Scans from an f32 constant. */
    public Expr scan(float initial, UnaryOperator<Expr> update) {
        return scan(Expr.of(initial), update);
    }

    /** Scans from an f64 constant. */
    public Expr scan(double initial, UnaryOperator<Expr> update) {
        return scan(Expr.of(initial), update);
    }

    /** Scans several values at once. Each update sees all the values of the step before. */
    public List<Expr> scanAll(List<Expr> initial, UnaryOperator<List<Expr>> update) {
        if (step == 1 && to.equals(axis.extent()) && ((Node) from).form().equals(new Form.Constant(0))) {
            return Sweeps.scan(axis, initial, update);
        }
        Expr first =
                Nodes.index("the start of the scan along " + axis.name(), from).max(0);
        Expr end = Nodes.index("the end of the scan along " + axis.name(), to);
        Expr taken =
                axis.ge(first).and(axis.lt(end)).and(axis.sub(first).mod(step).eq(0));
        return Sweeps.scan(axis, initial, held -> {
            List<Expr> next = new ArrayList<>(update.apply(held));
            for (int i = 0; i < Math.min(held.size(), next.size()); i++) {
                next.set(i, Expr.select(taken, next.get(i), held.get(i)));
            }
            return next;
        });
    }
}
