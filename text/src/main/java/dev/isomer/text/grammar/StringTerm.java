package dev.isomer.text.grammar;

import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The rest of a JSON string, with its closing quotation mark: {@code least} to {@code most} more code points that lead
 * from {@code state} to the end of {@code language}.
 */
record StringTerm(RegularLanguage language, int state, int least, int most, PartialCodePoint spelling)
        implements GrammarTerm {
    static StringTerm start(RegularLanguage language, int least, int most) {
        return new StringTerm(language, 0, least, most, PartialCodePoint.NONE);
    }

    boolean betweenCharacters() {
        return spelling.form() == PartialCodePoint.Form.NONE;
    }

    boolean mayClose() {
        return betweenCharacters() && least == 0 && language.automaton().accepts(state);
    }

    @Override
    public @Nullable DfaState next(int symbol, LazyDfa machine) {
        if (symbol == '"' && betweenCharacters()) {
            return mayClose() ? machine.done() : null;
        }
        StringTerm rest = symbol < FIRST_TOKEN ? after(symbol) : null;
        return rest == null ? null : machine.at(rest);
    }

    /** Returns what remains after an ASCII text that does not close the string. */
    @Nullable
    StringTerm after(String text) {
        StringTerm rest = this;
        for (int i = 0; i < text.length() && rest != null; i++) {
            rest = rest.after(text.charAt(i));
        }
        return rest;
    }

    /** Returns what remains after a byte that does not close the string. */
    @Nullable
    StringTerm after(int nextByte) {
        PartialCodePoint longer = most == 0 ? null : spelling.after(nextByte);
        if (longer == null) {
            return null;
        }
        int fewer = Math.max(least - 1, 0);
        int room = most == Subschema.UNBOUNDED ? most : most - 1;
        Automaton automaton = language.automaton();
        if (longer.form() == PartialCodePoint.Form.WHOLE) {
            int next = automaton.next(state, longer.value());
            return language.canEnd(next, fewer, room)
                    ? new StringTerm(language, next, fewer, room, PartialCodePoint.NONE)
                    : null;
        }
        IntPredicate alive = next -> language.canEnd(next, fewer, room);
        return longer.mayBecome((first, last) -> automaton.anyNext(state, first, last, alive))
                ? new StringTerm(language, state, least, most, longer)
                : null;
    }

    /** Returns a text that allows the same next {@code bytes} as this, without the counts that they cannot reach. */
    StringTerm asSeenWithin(int bytes) {
        int fewest = language.equals(RegularLanguage.ANY) ? 0 : least;
        boolean far = (long) most - bytes > language.longestDetour();
        return new StringTerm(language, state, fewest, far ? Subschema.UNBOUNDED : most, spelling);
    }
}
