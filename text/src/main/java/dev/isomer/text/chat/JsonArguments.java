package dev.isomer.text.chat;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the JSON objects that the API takes as strings. */
public final class JsonArguments {
    private JsonArguments() {}

    /** Returns the members in their order, or refuses in the name of {@code what}. */
    public static Map<String, @Nullable Object> object(String json, String what) {
        return JsonObject.of(Json.parse(json.getBytes(StandardCharsets.UTF_8), what), what)
                .asMap();
    }
}
