package dev.isomer.examples;

import dev.isomer.tensor.Tensor;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Operands that are the same in every run. */
final class Noise {
    private Noise() {}

    /** Returns values from 0 up to 1. */
    static Tensor of(long seed, long... shape) {
        SplittableRandom random = new SplittableRandom(seed);
        float[] values = new float[Math.toIntExact(LongStream.of(shape).reduce(1, Math::multiplyExact))];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat();
        }
        return Tensor.copyOf(values, shape);
    }
}
