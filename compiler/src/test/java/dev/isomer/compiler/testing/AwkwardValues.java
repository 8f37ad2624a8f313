package dev.isomer.compiler.testing;

import dev.isomer.compiler.Functions;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** Seeded floats, among them those on which instruction sets disagree. */
public final class AwkwardValues {
    /** Inputs at which an elementary function changes its method, overflows or underflows. */
    public static final List<Float> EDGES = List.of(
            0f,
            Float.MIN_VALUE,
            Float.MIN_NORMAL,
            1f,
            (float) Math.PI,
            64f,
            88f,
            88.72284f,
            6f,
            103.97208f,
            Functions.LARGEST_ANGLE,
            Float.POSITIVE_INFINITY);

    private static final float[] MAGNITUDES = {
        Float.NaN,
        Float.POSITIVE_INFINITY,
        0f,
        Float.MIN_VALUE,
        0x1.234p-130f,
        Float.MIN_NORMAL,
        Float.MAX_VALUE,
        1f,
        0x1p31f,
        65504f,
        65520f,
        0x1p-24f,
        0x1p-25f,
        0x1.002p0f,
        0x1.01p0f,
        0x1.03p0f
    };

    private AwkwardValues() {}

    /** Returns values of which about one in eight is awkward. */
    public static float[] floats(long seed, int count) {
        return floats(seed, count, 0.125);
    }

    /** Returns values of which about {@code share} are awkward. A long sum needs few, or it is always NaN. */
    public static float[] floats(long seed, int count, double share) {
        RandomGenerator random = new SplittableRandom(seed);
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = next(random, share);
        }
        return values;
    }

    /**
     * Returns, with probability {@code share}, NaN, an infinity, a zero, a subnormal or a boundary of rounding, of either
     * sign; and otherwise a value between -2 and 2.
     */
    public static float next(RandomGenerator random, double share) {
        if (random.nextDouble() >= share) {
            return random.nextFloat(-2, 2);
        }
        float magnitude = MAGNITUDES[random.nextInt(MAGNITUDES.length)];
        return random.nextBoolean() ? magnitude : -magnitude;
    }
}
