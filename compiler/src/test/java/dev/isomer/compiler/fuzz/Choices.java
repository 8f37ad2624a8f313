package dev.isomer.compiler.fuzz;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;

/** A recorded run of decisions. Generators make 0 the simplest outcome of each. */
final class Choices {
    private final IntUnaryOperator source;
    private final List<Integer> made = new ArrayList<>();

    private Choices(IntUnaryOperator source) {
        this.source = source;
    }

    static Choices seeded(long seed) {
        return new Choices(new SplittableRandom(seed)::nextInt);
    }

    /** Repeats {@code tape}, and answers 0 after its end. */
    static Choices replaying(List<Integer> tape) {
        var rest = tape.iterator();
        return new Choices(bound -> rest.hasNext() ? rest.next() % bound : 0);
    }

    List<Integer> made() {
        return made;
    }

    int below(int bound) {
        made.add(source.applyAsInt(bound));
        return made.getLast();
    }

    boolean oneIn(int times) {
        return below(times) == times - 1;
    }

    int among(int... numbers) {
        return numbers[below(numbers.length)];
    }

    <T> T pick(List<T> options) {
        return options.get(below(options.size()));
    }

    <T> List<T> shuffled(List<T> items) {
        List<T> rest = new ArrayList<>(items);
        List<T> order = new ArrayList<>();
        while (!rest.isEmpty()) {
            order.add(rest.remove(below(rest.size())));
        }
        return order;
    }
}
