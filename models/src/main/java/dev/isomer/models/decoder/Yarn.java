package dev.isomer.models.decoder;

/**
 * YaRN, which stretches the context by {@code factor}. Pairs that turn more than {@code fast} times in the original context
 * keep their speed, those that turn fewer than {@code slow} times slow by the factor, and those between are blended.
 *
 * @param wholePairs whether the blend starts and ends at a whole pair
 */
record Yarn(double factor, double originalContext, double fast, double slow, boolean wholePairs) {
    static final double FAST = 32;
    static final double SLOW = 1;

    /** Returns what lengthens queries and keys, where {@code weight} is 1 unless the model says otherwise. */
    static double gain(double factor, double weight) {
        return factor <= 1 ? 1 : 1 + 0.1 * weight * StrictMath.log(factor);
    }

    Rotary stretch(Rotary rotary, double theta, int dim) {
        double first = Math.max(0, wholePairs ? Math.floor(pair(fast, theta, dim)) : pair(fast, theta, dim));
        double last = Math.min(dim - 1, wholePairs ? Math.ceil(pair(slow, theta, dim)) : pair(slow, theta, dim));
        return rotary.slowed(pair -> {
            double slowed = Math.clamp((pair - first) / Math.max(0.001, last - first), 0, 1);
            return 1 / (slowed / factor + 1 - slowed);
        });
    }

    /** Returns the pair that turns so many times in the original context. */
    private double pair(double turns, double theta, int dim) {
        return dim * StrictMath.log(originalContext / (2 * Math.PI * turns)) / (2 * StrictMath.log(theta));
    }
}
