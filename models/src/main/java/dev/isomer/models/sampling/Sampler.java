package dev.isomer.models.sampling;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * Chooses tokens from logits, for one sequence. Not thread-safe.
 *
 * <p>The settings apply in transformers' order: the repetition penalty, OpenAI's presence and frequency penalties, the temperature, top-k, top-p and min-p.
 *
 * <p>At temperature 0 the largest logit wins, and the lowest index wins a tie. Otherwise a token's weight is the
 * {@link Exponential} of {@code (logit - largest) / temperature}, in double precision. Each
 * call draws one number from SplitMix64, takes its top 53 bits as a fraction of the total weight, and returns the first
 * token at which the running sum, in index order, passes that. So a seed gives the same tokens everywhere.
 *
 * <p>A logit of −∞ rules its token out. Logits of +∞ rule out all others, and tie among themselves.
 */
public final class Sampler {
    private final Sampling settings;
    private final BitSet seen = new BitSet();

    /** How often each token has been chosen. The prompt does not count. */
    private final Map<Integer, Integer> chosen = new HashMap<>();

    private long state;
    private double[] weights = {};

    /** Creates the sampler of a text that begins with {@code prompt}. */
    public Sampler(Sampling settings, long seed, int[] prompt) {
        this.settings = settings;
        this.state = seed;
        Arrays.stream(prompt).forEach(seen::set);
    }

    /** Returns the index of the chosen token. Refuses logits that hold a NaN or rule out every token. */
    public int next(float[] logits) {
        float[] scores = penalized(logits);
        int best = argmax(scores);
        int token = settings.temperature() == 0 ? best : draw(scores, scores[best]);
        seen.set(token);
        chosen.merge(token, 1, Integer::sum);
        return token;
    }

    private float[] penalized(float[] logits) {
        double penalty = settings.repetitionPenalty();
        double presence = settings.presencePenalty();
        double frequency = settings.frequencyPenalty();
        if (penalty == 1 && presence == 0 && frequency == 0) {
            return logits;
        }
        float[] scores = logits.clone();
        seen.stream().forEach(i -> scores[i] = (float) (logits[i] < 0 ? logits[i] * penalty : logits[i] / penalty));
        chosen.forEach((i, count) -> scores[i] = (float) (scores[i] - count * frequency - presence));
        return scores;
    }

    static int argmax(float[] logits) {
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
        weigh(logits, largest);
        if (settings.topP() < 1) {
            keepNucleus(logits, largest);
        }
        double total = 0;
        for (int i = 0; i < weights.length; i++) {
            // The likeliest token weighs 1.
            total += weights[i] >= settings.minP() ? weights[i] : 0;
            weights[i] = total;
        }
        // The total is at least 1 and the fraction at most 1 − 2⁻⁵³, so the product rounds to less than the total.
        double target = nextFraction() * total;
        int token = 0;
        while (weights[token] <= target) {
            token++;
        }
        return token;
    }

    /** Gives each of the top k tokens its weight, and the others 0. */
    private void weigh(float[] logits, float largest) {
        if (weights.length != logits.length) {
            weights = new double[logits.length];
        }
        if (settings.topK() == 0 || settings.topK() >= logits.length) {
            Exponential.weigh(logits, 0, largest, settings.temperature(), weights);
            return;
        }
        Arrays.fill(weights, 0);
        TokenRanking ranking = TokenRanking.ofFirst(settings.topK(), logits);
        int[] tokens = new int[settings.topK()];
        float[] top = new float[tokens.length];
        for (int i = 0; i < tokens.length; i++) {
            tokens[i] = ranking.next();
            top[i] = logits[tokens[i]];
        }
        double[] kept = new double[tokens.length];
        Exponential.weigh(top, 0, largest, settings.temperature(), kept);
        for (int i = 0; i < tokens.length; i++) {
            weights[tokens[i]] = kept[i];
        }
    }

    /** Keeps the fewest of the likeliest tokens, and at least one, that hold top-p of the weight. */
    private void keepNucleus(float[] logits, float largest) {
        double total = 0;
        for (double weight : weights) {
            total += weight;
        }
        // All the tokens that weigh less than this hold under half of what top-p leaves out.
        double negligible = (1 - settings.topP()) * total / (2.0 * weights.length);
        TokenRanking ranking = new TokenRanking(logits, largest + settings.temperature() * StrictMath.log(negligible));
        double[] kept = new double[weights.length];
        double sum = 0;
        do {
            int token = ranking.next();
            kept[token] = weights[token];
            sum += weights[token];
        } while (sum < settings.topP() * total && ranking.hasNext());
        weights = kept;
    }

    private double nextFraction() {
        state += 0x9E3779B97F4A7C15L;
        long bits = (state ^ state >>> 30) * 0xBF58476D1CE4E5B9L;
        bits = (bits ^ bits >>> 27) * 0x94D049BB133111EBL;
        return ((bits ^ bits >>> 31) >>> 11) * 0x1p-53;
    }
}
