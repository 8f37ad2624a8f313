package dev.isomer.compiler;

import dev.isomer.compiler.lang.AxisNode;

/**
 * A named index that runs from 0 up to an extent of at most 2³¹ − 1. As an expression it is the index's value. It also
 * gives the size of a dimension of an {@link Input} or a {@link Stage}.
 */
public sealed interface Axis extends Expr permits AxisNode {
    /** Returns an axis whose extent is compiled into the kernel. */
    static Axis of(String name, long extent) {
        return AxisNode.constant(name, extent);
    }

    /**
     * Returns an axis whose extent is derived at each call from other extents and integer parameters, such as
     * {@code n.extent().sub(2)}. A negative result counts as 0.
     */
    static Axis of(String name, Expr extent) {
        return AxisNode.derived(name, extent);
    }

    /** Returns an axis whose extent is read from the operands' shapes at each call. */
    static Axis dynamic(String name) {
        return AxisNode.dynamic(name);
    }

    /** Returns the name by which a {@link LoopSchedule} knows this axis. */
    String name();

    /** Returns the extent, as an i32 expression. */
    Expr extent();
}
