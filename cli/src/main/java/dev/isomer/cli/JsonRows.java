package dev.isomer.cli;

import dev.isomer.formats.json.JsonText;
import java.util.List;
import java.util.Map;

/** Prints a JSON object whose first member is a list of any length, each row as it comes. */
final class JsonRows {
    private final Terminal terminal;
    private final String opening;
    private boolean begun;

    JsonRows(Terminal terminal, String key) {
        this.terminal = terminal;
        opening = "{\"" + key + "\":[";
    }

    void add(List<?> row) {
        terminal.print((begun ? "," : opening) + JsonText.line(row));
        begun = true;
    }

    /** Ends the object with its other members, of which there is at least one. */
    void finish(Map<String, Object> rest) {
        terminal.line((begun ? "" : opening) + "]," + JsonText.line(rest).substring(1));
    }
}
