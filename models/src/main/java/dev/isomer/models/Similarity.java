package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** A way to compare two vectors, in which a larger number means more alike. Later releases may add ways. */
public enum Similarity {
    /** The cosine of their angle, whatever their lengths, or 0 if one is all zeros. */
    COSINE,
    /** The dot product. */
    DOT,
    /** The Euclidean distance, negated. */
    EUCLIDEAN,
    /** The sum of the components' distances, negated. */
    MANHATTAN;

    /** Compares two vectors of the same size. The sums are taken in order, in f64, so every machine gives the same bits. */
    public float between(float[] a, float[] b) {
        if (a.length != b.length) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Vectors of " + a.length + " and " + b.length + " dimensions cannot be compared.");
        }
        double value = switch (this) {
            case COSINE -> {
                double lengths = Math.sqrt(dot(a, a) * dot(b, b));
                yield lengths == 0 ? 0 : dot(a, b) / lengths;
            }
            case DOT -> dot(a, b);
            case EUCLIDEAN -> 0 - Math.sqrt(distances(a, b, true));
            case MANHATTAN -> 0 - distances(a, b, false);
        };
        return (float) value;
    }

    private static double dot(float[] a, float[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) {
            sum += (double) a[i] * b[i];
        }
        return sum;
    }

    private static double distances(float[] a, float[] b, boolean squared) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) {
            double distance = Math.abs((double) a[i] - b[i]);
            sum += squared ? distance * distance : distance;
        }
        return sum;
    }
}
