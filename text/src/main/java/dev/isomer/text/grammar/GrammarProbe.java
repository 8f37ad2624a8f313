package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Looks ahead of a {@link Constraint}, which it does not move and whose next call ends its use. It only serves to guess, so where the
 * grammar is too complex it finds nothing, and does not fail.
 */
public final class GrammarProbe {
    /** Few tokens have more bytes. */
    private static final int MOST_FORCED = 16;

    private final Constraint constraint;
    private final LazyDfa machine;
    private final TokenIndex index;
    private DfaState position;

    GrammarProbe(Constraint constraint, LazyDfa machine, TokenIndex index, DfaState position) {
        this.constraint = constraint;
        this.machine = machine;
        this.index = index;
        this.position = position;
    }

    /** Moves past a token and returns true, if it can come next. */
    public boolean follow(int token) {
        List<DfaState> readings = withinBudget(() -> constraint.readings(position, token), List.of());
        if (!readings.isEmpty()) {
            position = machine.either(readings);
        }
        return !readings.isEmpty();
    }

    /** Returns the longest token whose bytes are the only ones that can come next, if there is one. */
    public OptionalInt forcedToken() {
        List<Integer> forced = withinBudget(this::forcedBytes, List.of());
        int longest = -1;
        for (ByteTrie trie : forced.isEmpty() ? List.<ByteTrie>of() : List.of(index.unquoted(), index.quoted())) {
            List<Integer> fitting = new ArrayList<>();
            trie.walk(
                    0,
                    (at, nextByte) -> at < forced.size() && forced.get(at) == nextByte ? at + 1 : null,
                    (_, token) -> fitting.add(token));
            if (!fitting.isEmpty()
                    && (longest < 0 || index.bytes(fitting.getLast()).length > index.bytes(longest).length)) {
                longest = fitting.getLast();
            }
        }
        return longest < 0 ? OptionalInt.empty() : OptionalInt.of(longest);
    }

    private List<Integer> forcedBytes() {
        List<Integer> bytes = new ArrayList<>();
        DfaState at = position;
        while (at != null && bytes.size() < MOST_FORCED) {
            Integer only = onlyByte(at);
            if (only == null) {
                break;
            }
            bytes.add(only);
            at = machine.next(at, only);
        }
        return bytes;
    }

    private @Nullable Integer onlyByte(DfaState at) {
        if (at.complete()) {
            return null;
        }
        Integer only = null;
        for (int b = ' ' + 1; b < GrammarTerm.FIRST_TOKEN; b++) {
            if (machine.next(at, b) != null) {
                if (only != null) {
                    return null;
                }
                only = b;
            }
        }
        // Where there may be white space, there usually is, but not before these two.
        boolean spaced = only != null && only != ':' && only != ',' && machine.next(at, ' ') != null;
        return spaced ? null : only;
    }

    private static <T> T withinBudget(Supplier<T> work, T otherwise) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.TOO_LONG) {
                throw refusal;
            }
            return otherwise;
        }
    }
}
