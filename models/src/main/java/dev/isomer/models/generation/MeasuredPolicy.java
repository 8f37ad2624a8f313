package dev.isomer.models.generation;

import java.util.Arrays;

/**
 * Takes the rows that are expected to give the most tokens for their measured cost.
 *
 * <p>The first step of each number of rows compiles kernels, which a short answer would never win back. So a number is first used
 * once doing without it has lately cost as much as compiling will, and only if the answer may go on for long enough.
 */
public final class MeasuredPolicy implements DraftPolicy {
    /** The first draft also plans the program of drafts, and costs so many times what a new number of rows does. */
    private static final double FIRST_DRAFT = 2.5;

    /** In plain steps. Past the most, steps are so short that compiling once is not worth avoiding. */
    private static final double LEAST_SET_UP = 1;

    private static final double MOST_SET_UP = 16;

    /** A gain of less than this share of a step is not worth compiling for, however long it lasts. */
    private static final double LEAST_GAIN = 0.12;

    private final StepCosts costs = new StepCosts();
    private final boolean[] inUse = new boolean[StepCosts.MOST_ROWS + 1];

    /** By rows, the plain steps that using them would lately have saved. */
    private final double[] missed = new double[StepCosts.MOST_ROWS + 1];

    private boolean drafted;

    @Override
    public synchronized int rows(double[] chances, int most, int callers, int left) {
        double[] rates = rates(chances, most, callers);
        int best = 1;
        for (int rows = 2; rows < rates.length; rows++) {
            best = inUse[rows] && rates[rows] > rates[best] ? rows : best;
        }
        int wanted = best;
        for (int rows = 2; rows < rates.length; rows++) {
            double gain = 1 - rates[best] / rates[rows];
            missed[rows] = Math.max(0, missed[rows] + gain - LEAST_GAIN);
            boolean pays = missed[rows] >= setUp() && gain * left / rates[best] >= setUp();
            wanted = pays && missed[rows] > missed[wanted] ? rows : wanted;
        }
        // Requests that always share their steps measure none, and their model has time to win back what it compiles.
        if (wanted == best || (callers == 1 && !costs.known())) {
            return best;
        }
        inUse[wanted] = true;
        drafted = true;
        Arrays.fill(missed, 0);
        return wanted;
    }

    /** Returns, by rows, the tokens expected for the time of a step with no draft, if the other callers draft as much. */
    private double[] rates(double[] chances, int most, int callers) {
        double[] rates = new double[most + 1];
        double tokens = 0;
        double reached = 1;
        for (int rows = 1; rows <= most; rows++) {
            tokens += reached;
            rates[rows] = tokens * costs.of(callers) / costs.of(callers * rows);
            reached *= chances[rows - 1];
        }
        return rates;
    }

    private double setUp() {
        return Math.clamp(costs.warmUp() * (drafted ? 1 : FIRST_DRAFT), LEAST_SET_UP, MOST_SET_UP);
    }

    @Override
    public synchronized void measured(int rows, int length, long nanos) {
        costs.add(rows, length, nanos);
    }
}
