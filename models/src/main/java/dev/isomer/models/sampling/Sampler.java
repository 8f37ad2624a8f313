package dev.isomer.models.sampling;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/**
 * Chooses tokens from logits, for one sequence. Not thread-safe.
 *
 * <p>At temperature 0 the largest logit wins, and the lowest index wins a tie. Otherwise a token's weight is {@code
 * StrictMath.exp((logit - largest) / temperature)} in double precision, or 0 where that exponent is below -30. Each
 * call draws one number from SplitMix64, takes its top 53 bits as a fraction of the total weight, and returns the first
 * token at which the running sum, in index order, passes that. So a seed gives the same tokens everywhere.
 *
 * <p>A logit of −∞ rules its token out. Logits of +∞ rule out all others, and tie among themselves.
 */
public final class Sampler {
    /** A million tokens at this exponent together weigh less than 10⁻⁷ of the likeliest. */
    private static final double CUTOFF = -30;

    private final double temperature;
    private long state;
    private double[] runningSums = {};

    private Sampler(double temperature, long seed) {
        this.temperature = temperature;
        this.state = seed;
    }

    /** Returns a sampler, and refuses a temperature that is negative or not finite. */
    public static Sampler of(double temperature, long seed) {
        return new Sampler(checkedTemperature(temperature), seed);
    }

    /** Returns {@code temperature} if a sampler can have it. */
    public static double checkedTemperature(double temperature) {
        if (!Double.isFinite(temperature) || temperature < 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The temperature must be a finite number of at least 0, but is " + temperature + ".");
        }
        return temperature;
    }

    /** Returns the index of the chosen token. Refuses logits that hold a NaN or rule out every token. */
    public int next(float[] logits) {
        int best = argmax(logits);
        return temperature == 0 ? best : draw(logits, logits[best]);
    }

    private static int argmax(float[] logits) {
        int best = -1;
        float largest = Float.NEGATIVE_INFINITY;
        for (int i = 0; i < logits.length; i++) {
            // One comparison, almost never taken, catches both a larger value and a NaN.
            if (!(logits[i] <= largest)) {
                if (Float.isNaN(logits[i])) {
                    throw new IsomerException(
                            Reason.INVALID_INPUT,
                            "The logit of token " + i + " is NaN. The model may be damaged, or its keys and values"
                                    + " too large for an f16 cache: --kv f32, or cacheType(F32), rules that out.");
                }
                largest = logits[i];
                best = i;
            }
        }
        if (best < 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "No token can be chosen: none of the " + logits.length + " logits is above -Infinity.");
        }
        return best;
    }

    private int draw(float[] logits, float largest) {
        if (runningSums.length < logits.length) {
            runningSums = new double[logits.length];
        }
        double total = 0;
        for (int i = 0; i < logits.length; i++) {
            // Equality comes first because ∞ − ∞ is NaN.
            double exponent = logits[i] == largest ? 0 : ((double) logits[i] - largest) / temperature;
            if (exponent >= CUTOFF) {
                total += StrictMath.exp(exponent);
            }
            runningSums[i] = total;
        }
        // The total is at least 1 and the fraction at most 1 − 2⁻⁵³, so the product rounds to less than the total.
        double target = nextFraction() * total;
        int token = 0;
        while (runningSums[token] <= target) {
            token++;
        }
        return token;
    }

    private double nextFraction() {
        state += 0x9E3779B97F4A7C15L;
        long bits = (state ^ state >>> 30) * 0xBF58476D1CE4E5B9L;
        bits = (bits ^ bits >>> 27) * 0x94D049BB133111EBL;
        return ((bits ^ bits >>> 31) >>> 11) * 0x1p-53;
    }
}
