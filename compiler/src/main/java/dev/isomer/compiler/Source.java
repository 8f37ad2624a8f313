package dev.isomer.compiler;

import dev.isomer.compiler.lang.Array;

/** An array that expressions can read: an {@link Input} or an earlier {@link Stage}. */
public sealed interface Source permits Input, Stage, Array {
    /** In {@link Input#strided} and {@link Stage#strided}, a stride that is read from the operand at each call. */
    long ANY_STRIDE = -1;

    /** Returns the array's name. */
    String name();

    /** Returns how the elements are stored. */
    ElementType type();

    /**
     * Reads one element.
     *
     * <p>An index that axes, extents, parameters and constants alone decide is checked before each call, which is refused
     * if the index leaves the array where the element is used. It is not used outside the range of a fold, or in the branch
     * that a select does not take. An index that depends on a loaded value or on a fold's values is clamped into the array.
     */
    Expr at(Expr... index);

    /** Reads one element, moving an index outside the array to the nearest edge. */
    Expr clampedAt(Expr... index);

    /** Reads one element, or gives {@code outside} where an index is outside the array. */
    Expr atOr(Expr outside, Expr... index);
}
