package dev.isomer.text.chat;

/** Seeks the text that ends a string with no escapes. Its first character must not recur in it. */
final class Delimiter {
    private final String end;
    private int matched;

    Delimiter(String end) {
        this.end = end;
    }

    /** Adds to {@code text} what is now known to be of the string, and returns whether the string has ended. */
    boolean accept(char c, StringBuilder text) {
        if (c != end.charAt(matched)) {
            text.append(end, 0, matched);
            matched = 0;
        }
        if (c == end.charAt(matched)) {
            matched++;
        } else {
            text.append(c);
        }
        return matched == end.length();
    }
}
