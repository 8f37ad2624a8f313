package dev.isomer.text.jinja;

/** A piece of source. The text of a string is its value, with the escapes resolved. */
record Token(Kind kind, String text, int line) {
    enum Kind {
        TEXT,
        PRINT_OPEN,
        PRINT_CLOSE,
        TAG_OPEN,
        TAG_CLOSE,
        NAME,
        SYMBOL,
        STRING,
        INTEGER,
        FLOAT,
        END
    }

    /** Whether this is the given keyword or symbol. */
    boolean is(String word) {
        return (kind == Kind.NAME || kind == Kind.SYMBOL) && text.equals(word);
    }

    String describe() {
        return switch (kind) {
            case END -> "the end of the template";
            case STRING -> "a string";
            default -> "'" + text + "'";
        };
    }
}
