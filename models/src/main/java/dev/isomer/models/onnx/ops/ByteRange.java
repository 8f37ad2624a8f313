package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;

/** The scale and the zero point with which dynamic quantization turns floats into uint8. Both are floats. */
record ByteRange(Expr scale, Expr zero) {
    /** Returns those for values between two bounds, widened to take in 0. */
    static ByteRange between(Expr least, Expr most) {
        Expr range = most.max(0).sub(least.min(0));
        Expr scale = Expr.select(range.eq(0), Expr.of(1f), range.div(255f));
        return new ByteRange(
                scale,
                least.min(0).div(scale).neg().round().saturate(ElementType.U8).toFloat());
    }

    Expr code(Expr x) {
        return x.div(scale).round().add(zero).saturate(ElementType.U8);
    }

    /** Returns the code less the zero point. Floats hold these exactly, and so any sum of 256 of their products. */
    Expr steps(Expr x) {
        return code(x).toFloat().sub(zero);
    }
}
