package dev.isomer.text.grammar;

import org.jspecify.annotations.Nullable;

/** The rest of a number with no bounds, of which {@code digits} of one {@code part} are written. */
record NumberTerm(boolean integer, Part part, int digits) implements GrammarTerm, JsonShape {
    enum Part {
        START,
        WHOLE,
        FRACTION,
        EXPONENT_SIGN,
        EXPONENT
    }

    /** Enough for any {@code long}. */
    static final int WHOLE_DIGITS = 19;

    /** Enough for any {@code double} that is usually written without an exponent. */
    static final int FRACTION_DIGITS = 20;

    /** So few that the number stays a finite {@code double}. */
    private static final int EXPONENT_DIGITS = 2;

    @Override
    public DfaState start(int room, LazyDfa machine) {
        return machine.at(this);
    }

    @Override
    public boolean complete() {
        return digits > 0;
    }

    @Override
    public @Nullable DfaState next(int symbol, LazyDfa machine) {
        NumberTerm rest = symbol >= '0' && symbol <= '9' ? afterDigit(symbol) : afterMark(symbol);
        return rest == null ? null : machine.at(rest);
    }

    private @Nullable NumberTerm afterDigit(int digit) {
        return switch (part) {
            case START, WHOLE ->
                digits == 0 && digit == '0' ? in(Part.WHOLE, WHOLE_DIGITS) : longer(Part.WHOLE, WHOLE_DIGITS);
            case FRACTION -> longer(part, FRACTION_DIGITS);
            case EXPONENT_SIGN, EXPONENT -> longer(Part.EXPONENT, EXPONENT_DIGITS);
        };
    }

    private @Nullable NumberTerm afterMark(int mark) {
        if (part == Part.START) {
            return mark == '-' ? in(Part.WHOLE, 0) : null;
        }
        if (part == Part.EXPONENT_SIGN) {
            return mark == '-' || mark == '+' ? in(Part.EXPONENT, 0) : null;
        }
        if (integer || digits == 0 || part == Part.EXPONENT) {
            return null;
        }
        if (mark == 'e' || mark == 'E') {
            return in(Part.EXPONENT_SIGN, 0);
        }
        return mark == '.' && part == Part.WHOLE ? in(Part.FRACTION, 0) : null;
    }

    private @Nullable NumberTerm longer(Part next, int limit) {
        return digits < limit ? in(next, digits + 1) : null;
    }

    private NumberTerm in(Part next, int written) {
        return new NumberTerm(integer, next, written);
    }
}
