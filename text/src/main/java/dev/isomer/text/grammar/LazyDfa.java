package dev.isomer.text.grammar;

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
final class LazyDfa {
    private static final int MAX_STEPS = 100_000;

    private record Step(DfaState from, int symbol) {}

    private final Map<GrammarTerm, DfaState> positions = new HashMap<>();
    private final Map<GrammarTerm, DfaState> expansions = new HashMap<>();
    private final Map<Step, DfaState> steps = new HashMap<>();
    private final DfaState done = new DfaState(0, new GrammarTerm.Done());
    private final DfaState refused = new DfaState(1, new GrammarTerm.Done());
    private long made = 2;
    private GrammarBudget budget = new GrammarBudget();

    /** Sets what later steps are charged to. */
    void chargeTo(GrammarBudget next) {
        budget = next;
    }

    DfaState done() {
        return done;
    }

    DfaState at(GrammarTerm term) {
        return positions.computeIfAbsent(term, key -> new DfaState(made++, key));
    }

    DfaState symbol(int symbol) {
        return at(new GrammarTerm.Symbol(symbol));
    }

    /** Returns the position before an ASCII text. */
    DfaState literal(String text) {
        return sequence(text.chars().mapToObj(this::symbol).toArray(DfaState[]::new));
    }

    /** Returns what remains after an ASCII text, or null if it cannot come next. */
    @Nullable
    DfaState after(DfaState from, String text) {
        DfaState rest = from;
        for (int i = 0; i < text.length() && rest != null; i++) {
            rest = next(rest, text.charAt(i));
        }
        return rest;
    }

    DfaState space() {
        return at(GrammarTerm.Space.START);
    }

    DfaState then(DfaState head, DfaState tail) {
        return head.id() == done.id() ? tail : tail.id() == done.id() ? head : at(new GrammarTerm.Then(head, tail));
    }

    DfaState sequence(DfaState... parts) {
        DfaState rest = done;
        for (int i = parts.length - 1; i >= 0; i--) {
            rest = then(parts[i], rest);
        }
        return rest;
    }

    /** Returns the choice between {@code choices}, of which there is at least one. */
    DfaState either(List<DfaState> choices) {
        if (choices.size() == 1) {
            return choices.getFirst();
        }
        TreeSet<DfaState> distinct = new TreeSet<>(Comparator.comparingLong(DfaState::id));
        for (DfaState choice : choices) {
            distinct.addAll(
                    choice.term() instanceof GrammarTerm.Either(List<DfaState> inner) ? inner : List.of(choice));
        }
        return distinct.size() == 1 ? distinct.first() : at(new GrammarTerm.Either(List.copyOf(distinct)));
    }

    DfaState expansion(GrammarTerm.Deferred term) {
        DfaState known = expansions.get(term);
        if (known == null) {
            known = term.expand(this);
            expansions.put(term, known);
        }
        return known;
    }

    @Nullable
    DfaState next(DfaState from, int symbol) {
        budget.spend(1);
        if (!(from.term() instanceof GrammarTerm.Then || from.term() instanceof GrammarTerm.Either)) {
            return from.term().next(symbol, this);
        }
        Step step = new Step(from, symbol);
        DfaState to = steps.get(step);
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
