package dev.isomer.text.grammar;

import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * The rest of a string that has no escapes, without what closes it.
 *
 * @param text the same string, as JSON would spell it
 * @param end the ASCII text that it must not hold, whose first character does not recur in it
 * @param matched how much of {@code end} it ends with
 */
record RawStringTerm(StringTerm text, String end, int matched) implements GrammarTerm {
    @Override
    public boolean complete() {
        return text.mayClose();
    }

    @Override
    public @Nullable DfaState next(int symbol, LazyDfa machine) {
        int longer = symbol == end.charAt(matched) ? matched + 1 : symbol == end.charAt(0) ? 1 : 0;
        StringTerm rest = symbol >= FIRST_TOKEN || longer == end.length() ? null : after(symbol);
        return rest == null ? null : machine.at(new RawStringTerm(rest, end, longer));
    }

    private @Nullable StringTerm after(int nextByte) {
        if (nextByte >= ' ' && nextByte != '"' && nextByte != '\\') {
            return text.after(nextByte);
        }
        return text.after("\\u00" + HexFormat.of().toHexDigits((byte) nextByte));
    }
}
