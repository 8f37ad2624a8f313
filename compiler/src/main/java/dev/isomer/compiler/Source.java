package dev.isomer.compiler;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.StateArray;

/** An array that expressions can read: an {@link Input}, an earlier {@link Stage}, or a {@link State} at one moment. */
public sealed interface Source permits Input, Stage, Array, StateArray.Slot {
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

    /** Reads as {@link #at(Expr...)} does. Each index is an {@link Expr} or a Java integer. */
    default Expr at(Object... index) {
        return at(Nodes.indices(name(), index));
    }

    /** Reads as {@link #clampedAt(Expr...)} does. Each index is an {@link Expr} or a Java integer. */
    default Expr clampedAt(Object... index) {
        return clampedAt(Nodes.indices(name(), index));
    }

    /** Reads as {@link #atOr(Expr, Expr...)} does. Each index is an {@link Expr} or a Java integer. */
    default Expr atOr(Expr outside, Object... index) {
        return atOr(outside, Nodes.indices(name(), index));
    }

    /** Reads one element, or gives {@code outside}, as the array's type, where an index is outside the array. */
    default Expr atOr(long outside, Object... index) {
        return atOr(Nodes.literal(type().scalarType(), outside), index);
    }

    /** Reads one element, or gives {@code outside}, as the array's type, where an index is outside the array. */
    default Expr atOr(double outside, Object... index) {
        return atOr(Nodes.literal(type().scalarType(), outside), index);
    }
}
