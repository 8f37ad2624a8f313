package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;

/** Numbers that an operator supplies itself, as tensors and as expressions. */
final class Literals {
    private Literals() {}

    static View scalar(float value) {
        return (View) Tensor.copyOf(new float[] {value});
    }

    static View scalar(int value) {
        return (View) Tensor.copyOf(new int[] {value});
    }

    static View list(int... values) {
        return (View) Tensor.copyOf(values, values.length);
    }

    /** Returns a number with the type of {@code x}. */
    static Expr like(Expr x, int value) {
        return x.isFloat() ? Expr.of((float) value) : Expr.of(value);
    }
}
