package dev.isomer.cli;

import dev.isomer.compiler.text.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.PrintStream;
import java.util.Map;

/** Where a command writes: results to {@code out}, progress and notices to {@code err}. */
record Terminal(PrintStream out, PrintStream err) {
    /** Writes part of a result at once. It fails if nothing reads it any more, so that the work stops. */
    void print(String text) {
        out.print(text);
        if (out.checkError()) {
            throw new IsomerException(Reason.IO, "Cannot write to standard output.");
        }
    }

    void line(String text) {
        print(text + System.lineSeparator());
    }

    void notice(String message) {
        err.println("isomer: " + message);
    }

    /** Writes one line of JSON. The values are strings, numbers, booleans, arrays of ids, lists and maps. */
    void json(Map<String, ?> object) {
        line(JsonText.line(object));
    }
}
