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
     * <p>An index built from axes, extents, parameters and constants with add, sub, mul, div, mod, min and max is
     * checked before each call, over the whole extent of every axis in it, and the call is refused if it could leave the
     * array. Any other index, such as a loaded one, is clamped into the array.
     */
    Expr at(Expr... index);

    /** Reads one element, moving an index outside the array to the nearest edge. */
    Expr clampedAt(Expr... index);

    /** Reads one element, or gives {@code outside} where an index is outside the array. */
    Expr atOr(Expr outside, Expr... index);
}
