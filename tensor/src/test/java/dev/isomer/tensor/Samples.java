package dev.isomer.tensor;

import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.tensor.sizes.Shapes;

/** Tensors in native memory. */
final class Samples {
    private Samples() {}

    static Tensor random(long seed, long... shape) {
        return Tensor.copyOf(
                AwkwardValues.floats(seed, (int) Shapes.count(Shapes.of(shape)).value(), 0), shape);
    }

    /** Returns 0, 1, 2, … in row-major order. */
    static Tensor counting(long... shape) {
        float[] values = new float[(int) Shapes.count(Shapes.of(shape)).value()];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) i;
        }
        return Tensor.copyOf(values, shape);
    }
}
