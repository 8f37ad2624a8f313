package dev.isomer.compiler;

import java.util.function.UnaryOperator;

/**
 * Reductions with the library's fixed order: blocks of {@value #BLOCK} terms by absolute index, each folded from zero,
 * then a fold over the blocks. The outer fold's axis is named {@code NAME_block}.
 */
public final class Reductions {
    /** The number of terms in a block. */
    public static final int BLOCK = 256;

    private Reductions() {}

    /** Returns the sum over {@code axis} of {@code a * b}, each term added with one rounding. */
    public static Expr dot(Axis axis, Expr a, Expr b) {
        return blocked(axis, Expr.of(0f), sum -> Expr.fma(a, b, sum));
    }

    /** Returns the sum over {@code axis} of {@code term}. */
    public static Expr sum(Axis axis, Expr term) {
        return blocked(axis, term.isFloat() ? Expr.of(0f) : Expr.of(0), sum -> sum.add(term));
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
