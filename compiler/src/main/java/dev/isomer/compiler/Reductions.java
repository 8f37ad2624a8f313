package dev.isomer.compiler;

import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.SearchFolds;
import dev.isomer.compiler.lang.Sweeps;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Sums, scatters, sorts, and searches for the least or greatest terms.
 *
 * <p>Sums have the library's fixed order: blocks of {@value #BLOCK} terms by absolute index, each folded from zero,
 * then a fold over the blocks. The outer fold's axis is named {@code NAME_block}.
 *
 * <p>In a search the lowest index wins a tie, and the two zeros tie. A NaN beats every number, in either direction, so it
 * never goes unseen. Where there is no term to name, the index is −1.
 */
public final class Reductions {
    /** The number of terms in a block. */
    public static final int BLOCK = 256;

    /** The largest {@code k} for which {@link #topK} keeps its leaders in registers. It is then a fold like any other. */
    public static final int MOST_PLACES = 16;

    private Reductions() {}

    /** Returns the sum over {@code axis} of {@code a * b}, each term added with one rounding. Integers wrap. */
    public static Expr dot(Axis axis, Expr a, Expr b) {
        Nodes.requireOneType("dot over " + axis.name(), a, b);
        return a.isFloat()
                ? blocked(axis, Nodes.literal(a.type(), 0), sum -> Expr.fma(a, b, sum))
                : sum(axis, a.mul(b));
    }

    /** Returns the sum over {@code axis} of {@code term}. */
    public static Expr sum(Axis axis, Expr term) {
        return blocked(axis, Nodes.literal(term.type(), 0), sum -> sum.add(term));
    }

    /** Returns the index along {@code axis} of the least {@code term}. */
    public static Expr argmin(Axis axis, Expr term) {
        return argmax(axis, term.isFloat() ? term.neg() : term.xor(-1));
    }

    /** Returns the index along {@code axis} of the greatest {@code term}. */
    public static Expr argmax(Axis axis, Expr term) {
        return leaders(axis, term, 1).getFirst();
    }

    /**
     * Returns the index along {@code axis} of the term in the given {@code place} among the {@code k} greatest. Place 0
     * is the greatest, and a place outside {@code [0, k)} gives −1. Negate a float term to find the least.
     *
     * <pre>{@code Stage.of("best", List.of(row, place), topK(column, x.at(row, column), 4, place))}</pre>
     *
     * <p>Up to {@link #MOST_PLACES}, unroll the loop over places by {@code k}, so that one search serves them all. A larger
     * {@code k} is ranked as by {@link #argsort}.
     */
    public static Expr topK(Axis axis, Expr term, int k, Expr place) {
        Nodes.require(k >= 1, "topK over " + axis.name() + " takes a k of at least 1, not " + k);
        Nodes.require(!place.isFloat(), "the place in topK over " + axis.name() + " must be an integer");
        if (k > MOST_PLACES) {
            return Sweeps.rank(axis, key(term), Expr.of(k), place);
        }
        List<Expr> leaders = leaders(axis, term, k);
        Expr index = Expr.of(-1);
        for (int i = 0; i < k; i++) {
            index = Expr.select(place.eq(i), leaders.get(i), index);
        }
        return index;
    }

    /** Returns {@link #topK(Axis, Expr, int, Expr)} for one place. */
    public static Expr topK(Axis axis, Expr term, int k, int place) {
        return topK(axis, term, k, Expr.of(place));
    }

    /** Returns {@link #topK(Axis, Expr, int, Expr)} with the extent of {@code places} for {@code k}, which a call may give. */
    public static Expr topK(Axis axis, Expr term, Axis places) {
        long k = ((AxisNode) places).knownExtent();
        return k > 0 ? topK(axis, term, (int) k, places) : Sweeps.rank(axis, key(term), places.extent(), places);
    }

    /**
     * Returns the index along {@code axis} of the term in the given {@code place} of a stable sort, the least first and NaNs last.
     * One sort serves all places. A stage has one sort, outside any fold.
     *
     * <pre>{@code Stage.of("order", List.of(row, column), argsort(column, x.at(row, column), column))}</pre>
     */
    public static Expr argsort(Axis axis, Expr term, Expr place) {
        return Sweeps.rank(axis, key(term).xor(-1), axis.extent(), place);
    }

    /** Returns {@link #argsort(Axis, Expr, Expr)} for one place. */
    public static Expr argsort(Axis axis, Expr term, int place) {
        return argsort(axis, term, Expr.of(place));
    }

    /**
     * Returns, as an expression of {@code bin}, the sum of the terms whose {@code index} is that bin. They are added in their order
     * along {@code axis}, from zero. A term whose index names no bin is left out.
     *
     * <pre>{@code Stage.of("histogram", List.of(level), scatterAdd(i, pixels.at(i), level, Expr.of(1)))}</pre>
     */
    public static Expr scatterAdd(Axis axis, Expr index, Axis bin, Expr term) {
        return scatterAdd(List.of(axis), List.of(index), List.of(bin), term);
    }

    /** Returns {@link #scatterAdd(Axis, Expr, Axis, Expr)} for terms and bins of several dimensions. The last axis runs fastest. */
    public static Expr scatterAdd(List<Axis> axes, List<Expr> indices, List<Axis> bins, Expr term) {
        return scatter(axes, indices, bins, Nodes.literal(term.type(), 0), sum -> sum.add(term));
    }

    /**
     * Returns what becomes of {@code initial} when each point of {@code axes} in turn applies {@code update} to the bin that its
     * {@code indices} name. The bins must be axes of the stage, and only {@code initial} may depend on them. One pass over the
     * terms fills all bins. A stage has one scatter, outside any fold.
     */
    public static Expr scatter(
            List<Axis> axes, List<Expr> indices, List<Axis> bins, Expr initial, UnaryOperator<Expr> update) {
        return Sweeps.scatter(axes, indices, bins, initial, update);
    }

    /** Returns the indices of the greatest terms. */
    private static List<Expr> leaders(Axis axis, Expr term, int k) {
        return SearchFolds.leaders(axis, key(term), k, !term.isFloat()).subList(k, 2 * k);
    }

    /** Returns an integer that is ordered as the term is, with one zero, and with NaN above +∞. */
    private static Expr key(Expr term) {
        if (!term.isFloat()) {
            return term;
        }
        Expr bits = term.add(0f).toBits();
        return bits.xor(bits.shiftRight(bits.type().bits() - 1).shiftRightUnsigned(1));
    }

    /** Returns the axis that counts the blocks of {@code size} indices in {@code axis}; the last may be short. */
    public static Axis blocks(Axis axis, int size) {
        return Axis.of(axis.name() + "_block", axis.extent().sub(1).div(size).add(1));
    }

    private static Expr blocked(Axis axis, Expr zero, UnaryOperator<Expr> update) {
        Axis block = blocks(axis, BLOCK);
        Expr first = block.mul(BLOCK);
        Expr partial = Range.of(axis, first, first.add(BLOCK)).fold(zero, update);
        return Range.of(block).fold(zero, total -> total.add(partial));
    }
}
