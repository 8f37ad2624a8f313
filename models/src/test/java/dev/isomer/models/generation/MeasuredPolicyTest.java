package dev.isomer.models.generation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;

/** The policy on a made-up machine, where a plain step takes 20 ms and the first of each number of rows 80 ms more. */
class MeasuredPolicyTest {
    private static final int ENDLESS = 10_000;

    private final MeasuredPolicy policy = new MeasuredPolicy();
    private final Set<Integer> compiled = new HashSet<>();

    private static double memoryBound(int rows) {
        return rows <= 6 ? 1 : 2;
    }

    /** Returns the rows of so many steps, in which every guess has the same chance. */
    private List<Integer> run(int steps, double chance, IntToDoubleFunction cost, int callers, int left) {
        double[] chances = new double[8];
        Arrays.fill(chances, chance);
        List<Integer> chosen = new ArrayList<>();
        for (int step = 0; step < steps; step++) {
            int rows = policy.rows(chances, 8 / callers, callers, left);
            chosen.add(rows);
            if (callers == 1) {
                policy.measured(rows, 0, (long) (20e6 * cost.applyAsDouble(rows) + (compiled.add(rows) ? 80e6 : 0)));
            }
        }
        return chosen;
    }

    @Test
    void aCopySettlesOnTheMostRowsThatAreCheap() {
        assertThat(run(200, 0.95, MeasuredPolicyTest::memoryBound, 1, ENDLESS).subList(150, 200))
                .containsOnly(6);
    }

    @Test
    void aShortAnswerCompilesNothing() {
        assertThat(run(6, 0.95, MeasuredPolicyTest::memoryBound, 1, ENDLESS)).containsOnly(1);
        assertThat(run(100, 0.95, MeasuredPolicyTest::memoryBound, 1, 8)).containsOnly(1);
    }

    @Test
    void guessesThatAreSeldomRightCompileNothing() {
        assertThat(run(1000, 0.12, MeasuredPolicyTest::memoryBound, 1, ENDLESS)).containsOnly(1);
    }

    @Test
    void whereARowCostsAsMuchAsAStepDraftsAreOnlyTriedNowAndThen() {
        List<Integer> chosen = run(2000, 0.7, rows -> rows, 1, ENDLESS);
        assertThat(chosen.stream().mapToInt(rows -> rows - 1).sum()).isBetween(1, 200);
    }

    @Test
    void draftsComeBackAfterASpellOfSlowSteps() {
        assertThat(run(100, 0.7, rows -> rows, 1, ENDLESS).getLast()).isEqualTo(1);
        assertThat(run(500, 0.7, MeasuredPolicyTest::memoryBound, 1, ENDLESS).getLast())
                .isGreaterThan(2);
    }

    @Test
    void twoCallersDraftWithinTheirSharesThoughNoStepIsMeasured() {
        assertThat(run(100, 0.95, MeasuredPolicyTest::memoryBound, 2, ENDLESS).getLast())
                .isBetween(2, 4);
    }
}
