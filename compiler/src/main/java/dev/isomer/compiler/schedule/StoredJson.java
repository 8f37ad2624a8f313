package dev.isomer.compiler.schedule;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.PackageVersion;
import dev.isomer.runtime.json.JsonErrors;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The text of snapshots and tuning files, to and from maps, lists, strings, longs, doubles, booleans and null. */
public final class StoredJson {
    private final JsonParser parser;
    private final String source;
    private long tokens;

    private StoredJson(JsonParser parser, String source) {
        this.parser = parser;
        this.source = source;
    }

    /** Returns the object in {@code bytes}, which errors call {@code source}. */
    public static JsonObject parse(byte[] bytes, String source) {
        JsonErrors.checkStart(bytes, source);
        JsonErrors.checkJackson(PackageVersion.VERSION.getMinorVersion(), PackageVersion.VERSION);
        JsonFactory factory = new JsonFactoryBuilder()
                .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
                .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(JsonErrors.MAX_DEPTH)
                        .maxStringLength(JsonErrors.MAX_STRING)
                        .build())
                .build();
        try (JsonParser parser = factory.createParser(bytes)) {
            return JsonObject.of(new StoredJson(parser, source).document(), source);
        } catch (IOException e) {
            throw JsonErrors.unreadable(source, e);
        }
    }

    private @Nullable Object document() throws IOException {
        try {
            Object value = value(next());
            if (next() != null) {
                throw new JsonParseException(parser, "more text follows the value");
            }
            return value;
        } catch (JsonProcessingException e) {
            int line = (e.getLocation() == null ? parser.currentLocation() : e.getLocation()).getLineNr();
            String problem = String.valueOf(e.getOriginalMessage());
            throw e instanceof StreamConstraintsException
                    ? JsonErrors.pastLimit(source + ", line " + line, problem, e)
                    : JsonErrors.syntax(source, line, problem, e);
        }
    }

    private @Nullable JsonToken next() throws IOException {
        JsonErrors.checkTokens(++tokens, source);
        return parser.nextToken();
    }

    private @Nullable Object value(@Nullable JsonToken first) throws IOException {
        if (first == null) {
            throw new JsonParseException(parser, "it is empty");
        } else if (first == JsonToken.START_OBJECT) {
            Map<String, @Nullable Object> map = new LinkedHashMap<>();
            while (next() != JsonToken.END_OBJECT) {
                map.put(parser.currentName(), value(next()));
            }
            return map;
        } else if (first == JsonToken.START_ARRAY) {
            List<@Nullable Object> list = new ArrayList<>();
            for (JsonToken token = next(); token != JsonToken.END_ARRAY; token = next()) {
                list.add(value(token));
            }
            return list;
        } else if (first == JsonToken.VALUE_NUMBER_INT && parser.getNumberType() != JsonParser.NumberType.BIG_INTEGER) {
            return parser.getLongValue();
        } else if (first.isNumeric()) {
            return parser.getDoubleValue();
        } else if (first.isBoolean()) {
            return parser.getBooleanValue();
        }
        return first == JsonToken.VALUE_NULL ? null : parser.getText();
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

    /** Returns a value on one line. */
    public static String line(@Nullable Object value) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = new JsonFactory().createGenerator(text)) {
            write(json, value);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return text.toString();
    }

    private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
        if (value instanceof List<?> list) {
            json.writeStartArray();
            for (Object element : list) {
                write(json, element);
            }
            json.writeEndArray();
        } else if (value instanceof Map<?, ?> map) {
            json.writeStartObject();
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                json.writeFieldName(String.valueOf(entry.getKey()));
                write(json, entry.getValue());
            }
            json.writeEndObject();
        } else {
            json.writeObject(value);
        }
    }
}
