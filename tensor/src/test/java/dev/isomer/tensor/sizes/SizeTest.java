package dev.isomer.tensor.sizes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class SizeTest {
    private static final int BOUND = 6;
    private static final List<String> NAMES = List.of("a", "b", "c");

    /** A size, and the same arithmetic on plain numbers. */
    private record Term(Size size, ToLongFunction<Map<String, Long>> plain) {
        long at(Map<String, Long> values) {
            return plain.applyAsLong(values);
        }
    }

    private static Term term(SplittableRandom random, int depth) {
        if (depth == 0 || random.nextInt(5) == 0) {
            long number = random.nextLong(-2, 5);
            String name = NAMES.get(random.nextInt(NAMES.size()));
            return random.nextInt(3) == 0
                    ? new Term(Size.constant(number), _ -> number)
                    : new Term(Size.symbol(name, BOUND), values -> Objects.requireNonNull(values.get(name)));
        }
        Term x = term(random, depth - 1);
        Term y = term(random, depth - 1);
        return switch (random.nextInt(7)) {
            case 0 -> new Term(x.size().plus(y.size()), at -> x.at(at) + y.at(at));
            case 1 -> new Term(x.size().minus(y.size()), at -> x.at(at) - y.at(at));
            case 2 -> new Term(x.size().times(y.size()), at -> x.at(at) * y.at(at));
            case 3 -> new Term(x.size().div(y.size()), at -> y.at(at) == 0 ? 0 : Math.floorDiv(x.at(at), y.at(at)));
            case 4 -> new Term(x.size().times(y.size()).div(y.size()), at -> y.at(at) == 0 ? 0 : x.at(at));
            case 5 -> new Term(x.size().min(y.size()), at -> Math.min(x.at(at), y.at(at)));
            default -> new Term(x.size().max(y.size()), at -> Math.max(x.at(at), y.at(at)));
        };
    }

    private static List<Map<String, Long>> everyRun() {
        long count = BOUND + 1;
        return LongStream.range(0, count * count * count)
                .mapToObj(n -> Map.of("a", n % count, "b", n / count % count, "c", n / count / count))
                .toList();
    }

    @Test
    void aSizeHasTheValueOfPlainArithmeticAndStaysInItsRange() {
        List<Map<String, Long>> runs = everyRun();
        for (int seed = 0; seed < 400; seed++) {
            Term term = term(new SplittableRandom(seed), 3);
            double low = term.size().low();
            double high = term.size().high();
            assertThat(runs)
                    .as("seed %d, %s", seed, term.size())
                    .allMatch(at -> term.size().at(at) == term.at(at) && low <= term.at(at) && term.at(at) <= high);
        }
    }

    /** Asks questions of random sizes, and returns for each whether its answer is right for a run. */
    private static List<Predicate<Map<String, Long>>> answers(SplittableRandom random) {
        List<Predicate<Map<String, Long>>> answers = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            Term x = term(random, random.nextInt(3));
            Term y = term(random, random.nextInt(3));
            switch (random.nextInt(6)) {
                case 0 -> {
                    long value = x.size().value();
                    answers.add(at -> x.at(at) == value);
                }
                case 1, 2 -> {
                    boolean atMost = x.size().isAtMost(y.size());
                    answers.add(at -> (x.at(at) <= y.at(at)) == atMost);
                }
                default -> {
                    boolean equal = x.size().isEqualTo(y.size());
                    answers.add(at -> (x.at(at) == y.at(at)) == equal);
                }
            }
            boolean same = x.size().is(y.size());
            Size resolved = x.size().resolved();
            Size quotient = x.size().over(y.size());
            answers.add(at -> x.size().at(at) == x.at(at) && resolved.at(at) == x.at(at));
            answers.add(at -> !same || x.at(at) == y.at(at));
            answers.add(at -> quotient == null || quotient.at(at) * y.at(at) == x.at(at));
        }
        return answers;
    }

    @Test
    void everyRunThatTheGuardsAdmitGivesTheSameAnswers() {
        List<Map<String, Long>> runs = everyRun();
        for (int seed = 0; seed < 1500; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            Map<String, Long> example = runs.get(random.nextInt(runs.size()));
            Guards guards = new Guards(example);
            List<Predicate<Map<String, Long>>> answers = guards.gather(() -> answers(random));
            assertThat(runs.stream().filter(guards::admit).toList())
                    .as("seed %d, %s", seed, guards)
                    .contains(example)
                    .allMatch(at -> answers.stream().allMatch(answer -> answer.test(at)));
        }
    }

    @Test
    @Timeout(60)
    void theRangeOfADeeplyNestedSizeIsFound() {
        Size size = Size.symbol("height", 1L << 30);
        for (int i = 0; i < 25; i++) {
            size = size.ceilDiv(2);
        }
        assertThat(size.bound()).isEqualTo(32);
    }

    @Test
    void aSymbolWhoseBoundARunPassesIsRefused() {
        assertThatThrownBy(() -> Size.symbol("rows", 8).at(Map.of("rows", 9L)))
                .hasMessage("the dimension rows is 9, but the definition has a Dim of that name whose bound is 8");
    }
}
