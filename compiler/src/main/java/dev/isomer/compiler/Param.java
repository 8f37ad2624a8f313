package dev.isomer.compiler;

import dev.isomer.compiler.lang.ParamNode;

/** A scalar that is given at each call. An integer one may appear in indices, extents and the bounds of folds. */
public sealed interface Param extends Expr permits ParamNode {
    /** Returns a float parameter. */
    static Param f32(String name) {
        return ParamNode.given(name, true);
    }

    /** Returns an integer parameter. */
    static Param i32(String name) {
        return ParamNode.given(name, false);
    }

    /** Returns the name under which its value is given. */
    String name();
}
