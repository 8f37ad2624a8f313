package dev.isomer.text.grammar;

import org.jspecify.annotations.Nullable;

/** The rest of a Python string that an apostrophe opened, with the one that closes it. It has JSON's escapes, and {@code \'}. */
record SingleQuotedTerm(StringTerm text) implements GrammarTerm {
    @Override
    public @Nullable DfaState next(int symbol, LazyDfa machine) {
        StringTerm rest;
        if (symbol >= FIRST_TOKEN) {
            return null;
        } else if (symbol == '\'' && text.betweenCharacters()) {
            return text.mayClose() ? machine.done() : null;
        } else if (symbol == '\'' && text.spelling().form() == PartialCodePoint.Form.BACKSLASH) {
            rest = text.after("u0027");
        } else {
            rest = symbol == '"' && text.betweenCharacters() ? text.after("\\\"") : text.after(symbol);
        }
        return rest == null ? null : machine.at(new SingleQuotedTerm(rest));
    }
}
