package dev.isomer.text.chat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the JSON objects that the API takes as strings, and checks and writes the JSON of a model's calls. */
public final class JsonArguments {
    private static final JsonFactory STRICT = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();

    private JsonArguments() {}

    /** Returns the members in their order, or refuses in the name of {@code what}. */
    public static Map<String, @Nullable Object> object(String json, String what) {
        return JsonObject.of(Json.parse(json.getBytes(StandardCharsets.UTF_8), what), what)
                .asMap();
    }

    /** Returns a parser that takes nothing but JSON, and whose offsets are in characters. */
    static JsonParser strictParser(String text) throws IOException {
        return STRICT.createParser(text.toCharArray());
    }

    /** Returns whether a text is exactly one JSON value. */
    static boolean isValue(String text) {
        try (JsonParser json = strictParser(text)) {
            return json.nextToken() != null && json.skipChildren().nextToken() == null;
        } catch (IOException malformed) {
            return false;
        }
    }

    /** Adds a text as part of a JSON string. */
    static void escape(CharSequence text, StringBuilder json) {
        JsonStringEncoder.getInstance().quoteAsString(text, json);
    }

    static String quoted(String text) {
        return JsonText.line(text);
    }
}
