package dev.isomer.models.generation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** What a model's steps of a few rows have lately cost, in plain steps, which are those of one row. Not thread-safe. */
final class StepCosts {
    /** By rows, the cost before any is measured. Up to six rows make one register tile. */
    private static final double[] PRIORS = {0, 1, 1.05, 1.1, 1.15, 1.2, 1.25, 1.55, 1.6};

    static final int MOST_ROWS = PRIORS.length - 1;

    /** No row is free, whatever a noisy clock says. */
    private static final double LEAST_ROW = 0.02;

    private static final int SAMPLES = 5;

    /** After so many plain steps, each number of rows loses its oldest sample. So one that was slow by chance is tried again. */
    private static final int FORGET_AFTER = 64;

    /** Steps can be compared while their texts differ by no more tokens than this. */
    private static final int SIMILAR_LENGTH = 512;

    private final Deque<Double> plainNanos = new ArrayDeque<>();

    /** By rows. */
    private final List<Deque<Double>> samples = new ArrayList<>();

    private final boolean[] compiled = new boolean[MOST_ROWS + 1];
    private long plainSteps;
    private int plainLength;
    private double warmUp;

    StepCosts() {
        Stream.generate(ArrayDeque<Double>::new).limit(MOST_ROWS + 1).forEach(samples::add);
    }

    /** Takes the time of a step after so many tokens. */
    void add(int rows, int length, long nanos) {
        if (rows == 1) {
            addPlain(length, nanos);
        } else if (compiled[rows] && plainSteps > 0 && Math.abs(length - plainLength) <= SIMILAR_LENGTH) {
            keep(samples.get(rows), nanos / typical(plainNanos));
        }
        compiled[rows] = true;
    }

    private void addPlain(int length, long nanos) {
        keep(plainNanos, (double) Math.max(1, nanos));
        plainLength = length;
        if (++plainSteps <= SAMPLES) {
            double each = typical(plainNanos);
            warmUp = Math.max(
                    0, plainNanos.stream().mapToDouble(time -> time / each - 1).sum());
        } else if (plainSteps % FORGET_AFTER == 0) {
            samples.forEach(Deque::poll);
        }
    }

    private static void keep(Deque<Double> recent, double sample) {
        recent.add(sample);
        if (recent.size() > SAMPLES) {
            recent.remove();
        }
    }

    /** Returns the lower median, since what disturbs a step only ever slows it. */
    private static double typical(Deque<Double> recent) {
        double[] sorted = recent.stream().mapToDouble(sample -> sample).sorted().toArray();
        return sorted[(sorted.length - 1) / 2];
    }

    /** Returns whether enough plain steps have run to tell their time from their {@link #warmUp}. */
    boolean known() {
        return plainSteps >= 2;
    }

    /** Returns what the first plain steps took beyond the usual: the cost, on this machine, of kernels for a new number of rows. */
    double warmUp() {
        return warmUp;
    }

    /** Returns the cost of a step. One that has no samples is scaled from the nearest that has. */
    double of(int rows) {
        for (int distance = 0; distance < MOST_ROWS; distance++) {
            for (int near : new int[] {rows + distance, rows - distance}) {
                if (near > 1 && near <= MOST_ROWS && !samples.get(near).isEmpty()) {
                    double scale = (typical(samples.get(near)) - 1) / (PRIORS[near] - 1);
                    return 1 + Math.max(scale * (PRIORS[rows] - 1), LEAST_ROW * (rows - 1));
                }
            }
        }
        return PRIORS[rows];
    }
}
