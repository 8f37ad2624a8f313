package dev.isomer.text.chat;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * Cuts a stream of text before the first stop string to be completed, however the text is divided into pieces. Text that
 * may be the start of one is held back until that is known. Not thread-safe.
 */
public final class StopStrings {
    private static final int MOST = 64;
    private static final int LONGEST = 256;

    private final List<String> stops;
    private String held = "";
    private boolean stopped;

    /** Creates a stream for {@link #checked} strings. */
    public StopStrings(List<String> stops) {
        this.stops = stops;
    }

    /** Returns a copy of the strings if they are within the limits. */
    public static List<String> checked(List<String> given) {
        List<String> stops = List.copyOf(given);
        if (stops.size() > MOST) {
            throw new IsomerException(
                    Reason.TOO_LONG, "There are " + stops.size() + " stop strings, and the limit is " + MOST + ".");
        }
        for (String stop : stops) {
            if (stop.length() > LONGEST) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "A stop string has " + stop.length() + " characters, and the limit is " + LONGEST + ".");
            } else if (stop.isEmpty() || !StandardCharsets.UTF_8.newEncoder().canEncode(stop)) {
                throw new IsomerException(Reason.INVALID_INPUT, "A stop string must be one or more whole characters.");
            }
        }
        return stops;
    }

    /** Takes the next piece, and returns the text that is now known to come before any stop string. */
    public String accept(String piece) {
        if (stopped) {
            return "";
        }
        String text = held + piece;
        int start = text.length();
        int end = Integer.MAX_VALUE;
        for (String stop : stops) {
            int at = text.indexOf(stop);
            if (at >= 0 && (at + stop.length() < end || (at + stop.length() == end && at < start))) {
                start = at;
                end = at + stop.length();
                stopped = true;
            }
        }
        int safe = stopped ? start : undecided(text);
        held = stopped ? "" : text.substring(safe);
        return text.substring(0, safe);
    }

    /** Returns where the longest end of the text starts that a stop string begins with. */
    private int undecided(String text) {
        for (int from = 0; from < text.length(); from++) {
            for (String stop : stops) {
                if (text.regionMatches(from, stop, 0, text.length() - from)) {
                    return from;
                }
            }
        }
        return text.length();
    }

    /** Returns whether a stop string has turned up. */
    public boolean stopped() {
        return stopped;
    }

    /** Returns what is held back, for a text that ends here. */
    public String rest() {
        return held;
    }
}
