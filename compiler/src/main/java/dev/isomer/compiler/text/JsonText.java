package dev.isomer.compiler.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes JSON from strings, numbers, booleans, {@code int[]}s, lists and maps. */
public final class JsonText {
    private static final JsonFactory FACTORY = new JsonFactory();

    private JsonText() {}

    /** Returns a value on one line. */
    public static String line(@Nullable Object value) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = FACTORY.createGenerator(text)) {
            write(json, value);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return text.toString();
    }

    /** Returns an object with a line for each key, and for each element of a list under one. That suits a diff. */
    public static String indented(Map<String, ?> object) {
        List<String> entries = new ArrayList<>();
        object.forEach((key, value) -> {
            List<String> rows = new ArrayList<>();
            for (Object element : value instanceof List<?> list ? list : List.of()) {
                rows.add("    " + line(element));
            }
            entries.add("  " + line(key) + ": "
                    + (rows.isEmpty() ? line(value) : "[\n" + String.join(",\n", rows) + "\n  ]"));
        });
        return "{\n" + String.join(",\n", entries) + "\n}\n";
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
