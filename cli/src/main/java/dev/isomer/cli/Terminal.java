package dev.isomer.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.PrintStream;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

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
        StringWriter text = new StringWriter();
        try (JsonGenerator json = new JsonFactory().createGenerator(text)) {
            write(json, object);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        line(text.toString());
    }

    private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
        switch (value) {
            case int[] ids -> json.writeArray(ids, 0, ids.length);
            case List<?> list -> {
                json.writeStartArray();
                for (Object element : list) {
                    write(json, element);
                }
                json.writeEndArray();
            }
            case Map<?, ?> map -> {
                json.writeStartObject();
                for (Map.Entry<?, ?> entry : map.entrySet()) {
                    json.writeFieldName(String.valueOf(entry.getKey()));
                    write(json, entry.getValue());
                }
                json.writeEndObject();
            }
            case null, default -> json.writeObject(value);
        }
    }
}
