package dev.isomer.models.sampling;

import java.util.Arrays;

/** The softmax of one step's logits, in double precision and with the same bits everywhere. */
public final class Distribution {
    /** How many logits are weighed at once, so that a step leaves little garbage. */
    private static final int BLOCK = 2048;

    private final float[] logits;
    private final float largest;
    private final double logTotal;

    /** Borrows the logits. Refuses those that hold a NaN or rule out every token. */
    public Distribution(float[] logits) {
        this.logits = logits;
        this.largest = logits[Sampler.argmax(logits)];
        double total = 0;
        double[] weights = {};
        for (int from = 0; from < logits.length; from += BLOCK) {
            int count = Math.min(BLOCK, logits.length - from);
            weights = weights.length == count ? weights : new double[count];
            Exponential.weigh(logits, from, largest, 1, weights);
            for (double weight : weights) {
                total += weight;
            }
        }
        this.logTotal = StrictMath.log(total);
    }

    /** Returns the natural logarithm of a token's probability. */
    public double logProbability(int token) {
        // The difference of two infinities would be NaN.
        return (logits[token] == largest ? 0 : (double) logits[token] - largest) - logTotal;
    }

    /** Returns so many tokens, or all that there are, the likeliest first. */
    public int[] likeliest(int count) {
        int[] tokens = new int[Math.min(count, logits.length)];
        if (count > 0) {
            TokenRanking ranking = TokenRanking.ofFirst(tokens.length, logits);
            Arrays.setAll(tokens, _ -> ranking.next());
        }
        return tokens;
    }
}
