package dev.isomer.compiler;

import dev.isomer.compiler.lang.ParamNode;

/** A scalar that is given at each call. An i32 may appear in indices, extents and the bounds of folds. */
public sealed interface Param extends Expr permits ParamNode {
    /** Returns a float parameter. */
    static Param f32(String name) {
        return ParamNode.given(name, ScalarType.F32);
    }

    /** Returns an integer parameter. */
    static Param i32(String name) {
        return ParamNode.given(name, ScalarType.I32);
    }

    /** Returns a 64-bit float parameter. */
    static Param f64(String name) {
        return ParamNode.given(name, ScalarType.F64);
    }

    /** Returns a 64-bit integer parameter. */
    static Param i64(String name) {
        return ParamNode.given(name, ScalarType.I64);
    }

    /** Returns the name under which its value is given. */
    String name();
}
