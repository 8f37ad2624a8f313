package dev.isomer.text.chat;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads one call, a character at a time, and says its arguments in JSON as they come. */
interface CallParser {
    /**
     * Takes the next character, and returns whether it is the call's last.
     *
     * @throws IOException if the call is malformed, or is of no offered tool
     */
    boolean accept(char c) throws IOException;

    /** Returns the tool's name, once it is known. */
    @Nullable
    String name();

    /** Returns the arguments so far. They only grow. */
    CharSequence arguments();
}
