package dev.isomer.text.grammar;

/** A term with an identity, so that terms which share a part compare and hash without descending into it. */
final class DfaState {
    private final long id;
    private final GrammarTerm term;
    private final boolean complete;

    DfaState(long id, GrammarTerm term) {
        this.id = id;
        this.term = term;
        this.complete = term.complete();
    }

    long id() {
        return id;
    }

    GrammarTerm term() {
        return term;
    }

    boolean complete() {
        return complete;
    }
}
