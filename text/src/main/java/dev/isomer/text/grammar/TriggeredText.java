package dev.isomer.text.grammar;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Any text, in which an opener commits to a passage. The text goes on after it.
 *
 * @param openers ASCII texts, after each of which {@code passage} can go on
 * @param anywhere whether a passage may open after other text than white space
 * @param held the end of the text, as far as it is the beginning of an opener
 */
record TriggeredText(List<String> openers, DfaState passage, boolean anywhere, String held) implements GrammarTerm {
    @Override
    public boolean complete() {
        return true;
    }

    @Override
    public @Nullable DfaState next(int symbol, LazyDfa machine) {
        if (symbol >= FIRST_TOKEN) {
            return openers.isEmpty() ? null : thenProse(machine.next(passage, symbol), machine);
        }
        for (String end = held + (char) symbol; !end.isEmpty(); end = end.substring(1)) {
            for (String opener : openers) {
                if (opener.equals(end)) {
                    return thenProse(machine.after(passage, opener), machine);
                } else if (opener.startsWith(end)) {
                    return holding(end, machine);
                }
            }
            if (!anywhere && " \t\r\n".indexOf(end.charAt(0)) < 0) {
                return machine.at(new TriggeredText(List.of(), passage, true, ""));
            }
        }
        return holding("", machine);
    }

    private DfaState holding(String end, LazyDfa machine) {
        return machine.at(new TriggeredText(openers, passage, anywhere, end));
    }

    private @Nullable DfaState thenProse(@Nullable DfaState rest, LazyDfa machine) {
        return rest == null ? null : machine.then(rest, holding("", machine));
    }
}
