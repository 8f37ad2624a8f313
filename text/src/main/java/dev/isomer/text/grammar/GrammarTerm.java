package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What remains to be written: never an empty set of texts. Terms are values, and refer to others by {@link DfaState}. */
interface GrammarTerm {
    /** The symbols below this are bytes. A whole token is this plus its id. */
    int FIRST_TOKEN = 256;

    /** Returns whether the text may end here. */
    default boolean complete() {
        return false;
    }

    /** Returns what remains after {@code symbol}, or null if it cannot come next. */
    @Nullable
    DfaState next(int symbol, LazyDfa machine);

    /** A term that is defined by others. They are made only when it is reached, so it may be recursive. */
    interface Deferred extends GrammarTerm {
        DfaState expand(LazyDfa machine);

        @Override
        default @Nullable DfaState next(int symbol, LazyDfa machine) {
            return machine.next(machine.expansion(this), symbol);
        }
    }

    record Done() implements GrammarTerm {
        @Override
        public boolean complete() {
            return true;
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            return null;
        }
    }

    record Symbol(int value) implements GrammarTerm {
        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            return symbol == value ? machine.done() : null;
        }
    }

    record Then(DfaState head, DfaState tail) implements GrammarTerm {
        @Override
        public boolean complete() {
            return head.complete() && tail.complete();
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            DfaState rest = machine.next(head, symbol);
            DfaState within = rest == null ? null : machine.then(rest, tail);
            DfaState beyond = head.complete() ? machine.next(tail, symbol) : null;
            if (within == null || beyond == null) {
                return within == null ? beyond : within;
            }
            return machine.either(List.of(within, beyond));
        }
    }

    record Either(List<DfaState> choices) implements GrammarTerm {
        @Override
        public boolean complete() {
            return choices.stream().anyMatch(DfaState::complete);
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            List<DfaState> alive = new ArrayList<>();
            for (DfaState choice : choices) {
                DfaState rest = machine.next(choice, symbol);
                if (rest != null) {
                    alive.add(rest);
                }
            }
            return alive.isEmpty() ? null : machine.either(alive);
        }
    }

    /** Zero or more of {@code item}. */
    record Repeated(DfaState item) implements GrammarTerm {
        @Override
        public boolean complete() {
            return true;
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            DfaState rest = machine.next(item, symbol);
            return rest == null ? null : machine.then(rest, machine.at(this));
        }
    }

    /** Any bytes. */
    record AnyBytes() implements GrammarTerm {
        @Override
        public boolean complete() {
            return true;
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            return symbol < FIRST_TOKEN ? machine.at(this) : null;
        }
    }

    /** The texts of {@code inner}, in which a token may stand for its ASCII {@code spelling}. */
    record Abbreviated(DfaState inner, int token, String spelling) implements GrammarTerm {
        @Override
        public boolean complete() {
            return inner.complete();
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            DfaState rest =
                    symbol == FIRST_TOKEN + token ? machine.after(inner, spelling) : machine.next(inner, symbol);
            return rest == null ? null : machine.at(new Abbreviated(rest, token, spelling));
        }
    }

    /** The white space of JSON, bounded: nothing, one space, or one line break and an indent. */
    record Space(int column) implements GrammarTerm {
        static final int MAX_INDENT = 48;
        static final Space START = new Space(-1);

        @Override
        public boolean complete() {
            return true;
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            if (column < 0) {
                return symbol == '\n' ? machine.at(new Space(0)) : symbol == ' ' ? machine.done() : null;
            }
            return (symbol == ' ' || symbol == '\t') && column < MAX_INDENT ? machine.at(new Space(column + 1)) : null;
        }
    }
}
