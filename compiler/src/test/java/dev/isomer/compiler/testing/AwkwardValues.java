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

    private static final double[] WIDE_MAGNITUDES = {
        Double.MIN_VALUE,
        Double.MIN_NORMAL,
        Double.MAX_VALUE,
        0.5,
        2.5,
        0x1p31 - 0.5,
        0x1p32 + 0.5,
        0x1p52 - 0.5,
        0x1p52 + 1,
        0x1p63,
        0x1p63 - 1024,
        1 + 0x1p-24,
        1 + 0x1p-24 + 0x1p-52,
        0x1p-150,
        0x1.ffffffp127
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

    /** Returns a double as {@link #next} does a float: with all of its bits in use, or at an edge of a conversion. */
    public static double nextDouble(RandomGenerator random, double share) {
        if (random.nextDouble() >= share) {
            return random.nextDouble(-2, 2);
        }
        double magnitude = random.nextBoolean()
                ? WIDE_MAGNITUDES[random.nextInt(WIDE_MAGNITUDES.length)]
                : (double) next(random, 1);
        return random.nextBoolean() ? magnitude : -magnitude;
    }

    /** Returns an integer of any length, or one beside a power of two or beside a tie between two floats. */
    public static long nextLong(RandomGenerator random) {
        long power = 1L << random.nextInt(Long.SIZE);
        long magnitude = switch (random.nextInt(4)) {
            case 0 -> power + random.nextInt(-1, 2);
            case 1 -> power + (power >>> 24) + random.nextInt(-1, 2);
            case 2 -> Long.MAX_VALUE + random.nextInt(-1, 3);
            default -> random.nextLong() >> random.nextInt(Long.SIZE);
        };
        return random.nextBoolean() ? magnitude : -magnitude;
    }
}
