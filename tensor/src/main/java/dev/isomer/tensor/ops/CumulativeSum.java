package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Running sums along an axis. Floats are added in blocks of 256 terms, whose totals are added in blocks of 256 in turn, and so
 * on, which keeps the error of a long axis small. One scan carries the open block of every level.
 *
 * @param exclusive whether a place's own element is left out of its sum
 */
record CumulativeSum(int axis, boolean exclusive) implements TensorOp.Single {
    /** Enough for any extent. */
    private static final int LEVELS = 4;

    private static final int BLOCK_BITS = Integer.numberOfTrailingZeros(Reductions.BLOCK);

    @Override
    public String name() {
        return "cumsum";
    }

    @Override
    public String attributes() {
        return "axis " + axis + (exclusive ? " exclusive" : "");
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        var _ = x.dimension(axis);
        return x.as(x.element().scalarType().elementType());
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(result.shape());
        Axis place = axes.get(result.dimension(axis));
        Input x = kernel.input(inputs.getFirst(), axes);
        Expr zero = Expr.of(0).to(x.type().scalarType());
        Expr[] index = Axes.index(axes);
        index[result.dimension(axis)] = exclusive ? place.sub(1) : place;
        Expr term = exclusive ? x.atOr(zero, index) : x.at(index);
        return kernel.result(
                axes,
                term.isFloat() ? blocked(place, term, zero) : Range.of(place).scan(zero, sum -> sum.add(term)));
    }

    private Expr blocked(Axis place, Expr term, Expr zero) {
        List<Expr> open = Range.of(place).scanAll(Collections.nCopies(LEVELS, zero), held -> {
            Expr total = exclusive ? held.getFirst().add(term) : held.getFirst();
            Expr first = Expr.select(opens(place, 0), zero, total);
            List<Expr> next = new ArrayList<>(List.of(exclusive ? first : first.add(term)));
            for (int level = 1; level < LEVELS; level++) {
                total = held.get(level).add(total);
                next.add(Expr.select(
                        opens(place, level), zero, Expr.select(opens(place, level - 1), total, held.get(level))));
            }
            return next;
        });
        return open.reversed().stream().reduce(Expr::add).orElseThrow();
    }

    /** Returns whether a block of this level begins at the place. */
    private static Expr opens(Axis place, int level) {
        return place.and(-1 >>> (Integer.SIZE - BLOCK_BITS * (level + 1))).eq(0);
    }
}
