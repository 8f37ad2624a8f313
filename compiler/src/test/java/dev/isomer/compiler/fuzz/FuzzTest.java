package dev.isomer.compiler.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.schedule.Directive;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

/**
 * {@code -Dfuzz.cases=N -Dfuzz.seed=S} runs the cases of seeds S to S + N - 1. The running seed is in the thread's name,
 * so the JVM's crash log names it too.
 */
class FuzzTest {
    private static final int DEFAULT_CASES = 300;
    private static final int MOST_FURTHER = 3000;

    @Test
    void everyTargetEqualsTheInterpreterUnderEverySchedule() {
        int cases = Integer.getInteger("fuzz.cases", DEFAULT_CASES);
        long first = Long.getLong("fuzz.seed", 0);
        List<Backend> targets = Targets.underTest();
        Census census = new Census();
        String name = Thread.currentThread().getName();
        try (var two = Schedule.dedicated(2);
                var three = Schedule.dedicated(3)) {
            // A rare kind may be in none of a full run's cases, so that goes on with just the later ones that have such
            // a kind.
            long end = first + cases;
            for (long seed = first;
                    seed < end
                            || (cases >= DEFAULT_CASES
                                    && seed < end + MOST_FURTHER
                                    && !census.missing().isEmpty());
                    seed++) {
                Thread.currentThread().setName("fuzz.seed=" + seed);
                Schedule workers = List.of(Schedule.sequential(), two, three).get(Math.floorMod(seed, 3));
                Case generated = Case.of(seed);
                if (seed >= end && !census.lacksAnyOf(generated)) {
                    continue;
                }
                Optional<Case.Failure> failure = generated.check(targets, workers, census);
                if (failure.isPresent()) {
                    throw shrunk(generated, failure.get(), workers);
                }
            }
        } finally {
            Thread.currentThread().setName(name);
        }
        System.out.println(cases + " cases on " + targets + ": " + census);
        if (cases >= DEFAULT_CASES) {
            assertThat(census.missing()).isEmpty();
            assertThat(census.of(Census.REFUSED)).isLessThan(cases / 20);
            assertThat(census.of(Census.TOO_LONG)).isLessThan(cases * targets.size() / 50);
        }
    }

    static AssertionError shrunk(Case failing, Case.Failure first, Schedule workers) {
        List<Backend> target = List.of(first.target());
        Case small = Shrinker.shrink(
                failing,
                candidate -> candidate.check(target, workers, new Census()).isPresent());
        Case.Failure failure = small.check(target, workers, new Census()).orElse(first);
        return new AssertionError(
                "-Dfuzz.cases=1 -Dfuzz.seed=" + failing.seed() + " fails on " + failure.target() + ", and shrinks to\n"
                        + small + failure.what(),
                failure.cause());
    }

    @Test
    void aSeedRebuildsItsCase() {
        assertThat(Case.of(7)).hasToString(Case.of(7).toString());
        assertThat(Case.of(8).toString()).isNotEqualTo(Case.of(7).toString());
    }

    @Test
    void shrinkingKeepsTheFaultAndDropsTheRest() {
        Predicate<Case> unrolls =
                any -> any.loops().stepList().stream().anyMatch(step -> step.kind() == Directive.Kind.UNROLL);
        long seed = 0;
        while (!unrolls.test(Case.of(seed)) || Case.of(seed).toString().length() < 1500) {
            seed++;
        }
        Case small = Shrinker.shrink(Case.of(seed), unrolls);
        assertThat(small).matches(unrolls);
        assertThat(small.toString()).hasSizeLessThan(750);
    }
}
