package dev.isomer.text.chat;

import dev.isomer.text.grammar.Notation;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Reads Python's keyword arguments and literals, and Gemma's objects. Both differ from JSON only in their words: keys may be
 * bare, strings have other quotation marks, and constants have other spellings.
 */
final class LiteralArguments implements ArgumentParser {
    private static final int LONGEST_WORD = 1000;
    private static final Pattern NUMBER = Pattern.compile("-?(?:0|[1-9]\\d*+)(?:\\.\\d++)?(?:[eE][+-]?\\d++)?");

    private enum State {
        BETWEEN,
        WORD,
        QUOTED,
        /** After an apostrophe that may close its string. LFM2's template does not escape those that do not. */
        APOSTROPHE,
        DELIMITED
    }

    /** What closes each open object and array, in JSON. */
    private final StringBuilder closers = new StringBuilder();

    /** A word, an escape or an apostrophe that is not yet understood. */
    private final StringBuilder held = new StringBuilder();

    private State state = State.BETWEEN;
    private Delimiter delimiter = new Delimiter(Notation.GEMMA_QUOTE);
    private char quote;
    private boolean emptyString;
    private boolean atKey;

    /** A comma is written with what follows it, since Python allows one at the end. */
    private boolean commaOwed;

    /** Returns the JSON of a text that is one literal. */
    static Optional<String> value(String text) {
        LiteralArguments parser = new LiteralArguments();
        StringBuilder json = new StringBuilder();
        String list = "[" + text + "]";
        try {
            int read = 0;
            for (boolean ended = false; !ended && read < list.length(); read++) {
                ended = parser.accept(list.charAt(read), json);
            }
            return read == list.length() && parser.closers.isEmpty()
                    ? Optional.of(json.substring(1, json.length() - 1)).filter(JsonArguments::isValue)
                    : Optional.empty();
        } catch (IOException malformed) {
            return Optional.empty();
        }
    }

    @Override
    public boolean accept(char c, StringBuilder json) throws IOException {
        switch (state) {
            case BETWEEN -> between(c, json);
            case WORD -> word(c, json);
            case QUOTED -> quoted(c, json);
            case APOSTROPHE -> afterApostrophe(c, json);
            case DELIMITED -> {
                boolean ended = delimiter.accept(c, held);
                JsonArguments.escape(take(), json);
                if (ended) {
                    closeString(json);
                }
            }
        }
        return closers.isEmpty();
    }

    private void between(char c, StringBuilder json) throws IOException {
        if (c <= ' ') {
            return;
        } else if (c == ',') {
            commaOwed = true;
            atKey = closers.charAt(closers.length() - 1) == '}';
            return;
        } else if (")]}".indexOf(c) >= 0) {
            json.append(closers.charAt(closers.length() - 1));
            closers.setLength(closers.length() - 1);
            commaOwed = false;
            return;
        }
        json.append(commaOwed ? ", " : "");
        commaOwed = false;
        switch (c) {
            case '{', '[', '(' -> {
                atKey = c == '{' || (c == '(' && closers.isEmpty());
                json.append(atKey ? '{' : '[');
                closers.append(atKey ? '}' : ']');
            }
            case ':', '=' -> {
                json.append(": ");
                atKey = false;
            }
            case '"', '\'' -> {
                json.append('"');
                quote = c;
                emptyString = true;
                state = State.QUOTED;
            }
            default -> {
                state = State.WORD;
                word(c, json);
            }
        }
    }

    private void word(char c, StringBuilder json) throws IOException {
        if (endsValue(c)) {
            String word = take().trim();
            json.append(atKey ? JsonArguments.quoted(word) : constant(word));
            state = State.BETWEEN;
            between(c, json);
        } else if (Notation.GEMMA_QUOTE.contentEquals(held.append(c))) {
            held.setLength(0);
            json.append('"');
            delimiter = new Delimiter(Notation.GEMMA_QUOTE);
            state = State.DELIMITED;
        } else if (held.length() > LONGEST_WORD) {
            throw new IOException("no word is so long");
        }
    }

    private boolean endsValue(char c) {
        return ",)]}".indexOf(c) >= 0 || (atKey && (c == ':' || c == '='));
    }

    private static String constant(String word) throws IOException {
        try {
            return switch (word) {
                case "true", "True" -> "true";
                case "false", "False" -> "false";
                case "null", "None" -> "null";
                default -> NUMBER.matcher(word).matches() ? word : new BigDecimal(word).toString();
            };
        } catch (NumberFormatException e) {
            throw new IOException("not a literal", e);
        }
    }

    private void quoted(char c, StringBuilder json) throws IOException {
        if (!held.isEmpty() || c == '\\') {
            escape(held.append(c), json);
        } else if (c != quote) {
            JsonArguments.escape(String.valueOf(c), json);
        } else if (c == '"' || emptyString) {
            closeString(json);
        } else {
            held.append(c);
            state = State.APOSTROPHE;
        }
        emptyString = false;
    }

    private void escape(StringBuilder escape, StringBuilder json) throws IOException {
        char kind = escape.length() < 2 ? 'x' : escape.charAt(1);
        int digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
        if (escape.length() < 2 + digits) {
            return;
        }
        String whole = take();
        if (digits == 0) {
            int known = "\\'\"/abfnrtv".indexOf(kind);
            // Python keeps the backslash of an escape that it does not know.
            JsonArguments.escape(known < 0 ? whole : "\\'\"/\7\b\f\n\r\t\13".substring(known, known + 1), json);
            return;
        }
        try {
            int code = HexFormat.fromHexDigits(whole, 2, whole.length());
            // Half of a surrogate pair must not end a piece of a stream.
            if (kind == 'u') {
                json.append(whole);
            } else {
                JsonArguments.escape(Character.toString(code), json);
            }
        } catch (IllegalArgumentException e) {
            throw new IOException("not an escape", e);
        }
    }

    private void afterApostrophe(char c, StringBuilder json) throws IOException {
        if (c <= ' ') {
            held.append(c);
        } else if (endsValue(c)) {
            held.setLength(0);
            closeString(json);
            between(c, json);
        } else {
            JsonArguments.escape(take(), json);
            state = State.QUOTED;
            quoted(c, json);
        }
    }

    private void closeString(StringBuilder json) {
        json.append('"');
        state = State.BETWEEN;
    }

    private String take() {
        String text = held.toString();
        held.setLength(0);
        return text;
    }
}
