package dev.isomer.models.grammar;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Makes positions and remembers the steps between them. Equal terms get one position and each step is taken once, so
 * alternatives that wait on the same nested value share it, and ambiguity does not multiply with depth. One thread.
 */
final class Machine {
    private static final int MAX_STEPS = 100_000;

    private record Step(Position from, int symbol) {}

    private final Map<Term, Position> positions = new HashMap<>();
    private final Map<Term, Position> expansions = new HashMap<>();
    private final Map<Step, Position> steps = new HashMap<>();
    private final Position done = new Position(0, new Term.Done());
    private final Position refused = new Position(1, new Term.Done());
    private long made = 2;
    private Budget budget = new Budget();

    /** Sets what later steps are charged to. */
    void chargeTo(Budget next) {
        budget = next;
    }

    Position done() {
        return done;
    }

    Position at(Term term) {
        return positions.computeIfAbsent(term, key -> new Position(made++, key));
    }

    Position symbol(int symbol) {
        return at(new Term.Symbol(symbol));
    }

    Position space() {
        return at(Term.Space.START);
    }

    Position then(Position head, Position tail) {
        return head.id() == done.id() ? tail : tail.id() == done.id() ? head : at(new Term.Then(head, tail));
    }

    Position sequence(Position... parts) {
        Position rest = done;
        for (int i = parts.length - 1; i >= 0; i--) {
            rest = then(parts[i], rest);
        }
        return rest;
    }

    /** Returns the choice between {@code choices}, of which there is at least one. */
    Position either(List<Position> choices) {
        if (choices.size() == 1) {
            return choices.getFirst();
        }
        TreeSet<Position> distinct = new TreeSet<>(Comparator.comparingLong(Position::id));
        for (Position choice : choices) {
            distinct.addAll(choice.term() instanceof Term.Either(List<Position> inner) ? inner : List.of(choice));
        }
        return distinct.size() == 1 ? distinct.first() : at(new Term.Either(List.copyOf(distinct)));
    }

    Position expansion(Term.Deferred term) {
        Position known = expansions.get(term);
        if (known == null) {
            known = term.expand(this);
            expansions.put(term, known);
        }
        return known;
    }

    @Nullable
    Position next(Position from, int symbol) {
        budget.spend(1);
        if (!(from.term() instanceof Term.Then || from.term() instanceof Term.Either)) {
            return from.term().next(symbol, this);
        }
        Step step = new Step(from, symbol);
        Position to = steps.get(step);
        if (to == null) {
            to = Objects.requireNonNullElse(from.term().next(symbol, this), refused);
            steps.put(step, to);
        }
        return to.id() == refused.id() ? null : to;
    }

    /** Bounds the memory of a long text and of a wide choice. Positions made earlier stay valid. */
    void forgetIfLarge() {
        if (steps.size() + positions.size() > MAX_STEPS) {
            steps.clear();
            positions.clear();
            expansions.clear();
        }
    }
}
