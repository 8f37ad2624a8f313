package dev.isomer.models.classification;

import java.util.List;

/** Arithmetic on a few logits. It is in doubles, in a fixed order and by {@link StrictMath}, so it has the same bits everywhere. */
final class Probabilities {
    private Probabilities() {}

    static float[] softmax(float[] logits) {
        double largest = logits[argmax(logits)];
        double[] weights = new double[logits.length];
        double sum = 0;
        for (int i = 0; i < logits.length; i++) {
            weights[i] = StrictMath.exp(logits[i] - largest);
            sum += weights[i];
        }
        return divided(weights, sum);
    }

    static float sigmoid(double logit) {
        return (float) (1 / (1 + StrictMath.exp(-logit)));
    }

    /** Returns the index of the largest, and of equals the first. */
    static int argmax(float[] values) {
        int best = 0;
        for (int i = 1; i < values.length; i++) {
            best = values[i] > values[best] ? i : best;
        }
        return best;
    }

    /** Returns the mean of each column. */
    static float[] mean(List<float[]> rows) {
        double[] sums = new double[rows.getFirst().length];
        for (float[] row : rows) {
            for (int i = 0; i < sums.length; i++) {
                sums[i] += row[i];
            }
        }
        return divided(sums, rows.size());
    }

    /** Returns the largest of each column. */
    static float[] max(List<float[]> rows) {
        float[] largest = rows.getFirst().clone();
        for (float[] row : rows) {
            for (int i = 0; i < largest.length; i++) {
                largest[i] = Math.max(largest[i], row[i]);
            }
        }
        return largest;
    }

    private static float[] divided(double[] values, double divisor) {
        float[] quotients = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            quotients[i] = (float) (values[i] / divisor);
        }
        return quotients;
    }
}
