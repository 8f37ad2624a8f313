package dev.isomer.runtime.json;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FailedDownloads;
import java.io.CharConversionException;
import java.io.IOException;

/** The limits on JSON, and the words for what breaks them or the syntax, which are the same for every file. */
public final class JsonErrors {
    /** The deepest nesting of arrays and objects. */
    public static final int MAX_DEPTH = 200;

    /** The longest string, which is the default of Jackson since 2.15.1. */
    public static final int MAX_STRING = 20_000_000;

    /** Bounds the heap that a tree can take. A tokenizer with 262,144 entries has under 3 million. */
    private static final long MAX_TOKENS = 10_000_000;

    /** The first jackson-core 2 with limits on what it reads. Nothing newer is called. */
    private static final int OLDEST_JACKSON = 15;

    private JsonErrors() {}

    /** Refuses an application's jackson-core if it is too old. */
    public static void checkJackson(int minorVersion, Object version) {
        if (minorVersion < OLDEST_JACKSON) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "Isomer needs jackson-core 2." + OLDEST_JACKSON + " or later, but the application has " + version
                            + ". Raise the version of com.fasterxml.jackson.core:jackson-core in its build.");
        }
    }

    /** Refuses what a failed download has left in the place of JSON. */
    public static void checkStart(byte[] bytes, String source) {
        String found = FailedDownloads.describe(bytes);
        if (found != null) {
            throw new IsomerException(Reason.INVALID_INPUT, source + " is not JSON: it is " + found);
        }
    }

    /** Refuses a text of which too many tokens have been read. */
    public static void checkTokens(long read, String source) {
        if (read > MAX_TOKENS) {
            throw new IsomerException(
                    Reason.TOO_LONG, source + " passes a limit on JSON: it has more than " + MAX_TOKENS + " tokens.");
        }
    }

    /** Returns the error for bytes that could not be read, or are not text. */
    public static IsomerException unreadable(String source, IOException e) {
        return e instanceof CharConversionException
                ? new IsomerException(Reason.INVALID_INPUT, source + " is not text: " + e.getMessage(), e)
                : new IsomerException(Reason.IO, "Cannot read " + source + ": " + e.getMessage(), e);
    }

    /** Returns the error for a limit that Jackson, in the words {@code problem}, found to be passed. */
    public static IsomerException pastLimit(String source, String problem, IOException cause) {
        return new IsomerException(
                Reason.TOO_LONG, source + " passes a limit on JSON: " + before(problem, ", from `", ")"), cause);
    }

    /** Returns the error for a fault that Jackson calls {@code problem}. The line is 0 if it is unknown. */
    public static IsomerException syntax(String source, int line, String problem, IOException cause) {
        // These tails speak of the parser's own settings, which a user cannot change.
        String plain = problem.startsWith("Unexpected end-of-input")
                ? "it is cut short"
                : before(before(before(problem, " (for ", ""), " (not recognized", ""), ": enable `", "");
        // Jackson says the same of a well-formed character, such as a curly quote, where none may stand.
        String fault = plain.startsWith("Invalid UTF-8")
                ? " is not valid UTF-8, or has a character beyond ASCII outside a string. Save the text as UTF-8."
                : " is not valid JSON: " + plain + ".";
        return new IsomerException(
                Reason.INVALID_INPUT, source + (line == 0 ? "" : ", line " + line + ",") + fault, cause);
    }

    private static String before(String text, String marker, String ending) {
        int at = text.indexOf(marker);
        return at < 0 ? text : text.substring(0, at) + ending;
    }
}
