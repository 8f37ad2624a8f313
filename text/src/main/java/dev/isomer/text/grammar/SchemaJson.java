package dev.isomer.text.grammar;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads a schema's JSON with exact numbers, so that equal values are equal objects, and writes such values. */
final class SchemaJson {
    enum Null {
        NULL
    }

    private static final int MAX_CHARACTERS = 2_000_000;
    private static final int MAX_DIGITS = 400;
    private static final String SOURCE = "The schema";

    private SchemaJson() {}

    /** Returns a {@code Map}, {@code List}, {@code String}, {@code BigDecimal}, {@code Boolean} or {@link Null}. */
    static Object read(String text) {
        if (text.length() > MAX_CHARACTERS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    SOURCE + " has " + text.length() + " characters, and the limit is " + MAX_CHARACTERS + ".");
        }
        try (JsonParser parser = Json.factory().createParser(text.startsWith("\uFEFF") ? text.substring(1) : text)) {
            if (parser.nextToken() == null) {
                throw new JsonParseException(parser, "it is empty");
            }
            Object value = value(parser);
            if (parser.nextToken() != null) {
                throw new JsonParseException(parser, "more text follows the value");
            }
            return value;
        } catch (IOException e) {
            throw Json.error(SOURCE, e);
        }
    }

    private static Object value(JsonParser parser) throws IOException {
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                Map<String, Object> map = new LinkedHashMap<>();
                while (parser.nextToken() != JsonToken.END_OBJECT) {
                    String key = string(parser);
                    parser.nextToken();
                    if (map.put(key, value(parser)) != null) {
                        throw new JsonParseException(parser, "it has the key " + write(key) + " twice");
                    }
                }
                yield map;
            }
            case START_ARRAY -> {
                List<Object> list = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    list.add(value(parser));
                }
                yield list;
            }
            case VALUE_STRING -> string(parser);
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> number(parser);
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> Null.NULL;
        };
    }

    private static String string(JsonParser parser) throws IOException {
        String text = parser.getText();
        if (text.codePoints().anyMatch(c -> c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE)) {
            throw new JsonParseException(parser, "a string has half of a surrogate pair");
        }
        return text;
    }

    private static BigDecimal number(JsonParser parser) throws IOException {
        String problem = SOURCE + " has the number " + parser.getText() + ", which passes the limit of " + MAX_DIGITS
                + " digits before or after the point.";
        try {
            BigDecimal number = parser.getDecimalValue().stripTrailingZeros();
            if (number.scale() > MAX_DIGITS || (long) number.precision() - number.scale() > MAX_DIGITS) {
                throw new IsomerException(Reason.TOO_LONG, problem);
            }
            return number;
        } catch (NumberFormatException | ArithmeticException e) {
            throw new IsomerException(Reason.TOO_LONG, problem, e);
        }
    }

    /** Returns the number of values in {@code json}, where an object or a boolean, which may be a schema, counts as {@code each}. */
    static long weight(Object json, int each) {
        Collection<?> members =
                json instanceof Map<?, ?> map ? map.values() : json instanceof Collection<?> list ? list : List.of();
        long weight = json instanceof Map<?, ?> || json instanceof Boolean ? each : 1;
        for (Object member : members) {
            weight += weight(member, each);
        }
        return weight;
    }

    static String write(Object value) {
        return switch (value) {
            case String text -> quote(text);
            case BigDecimal number -> number.toPlainString();
            case List<?> list -> list.stream().map(SchemaJson::write).collect(Collectors.joining(",", "[", "]"));
            case Map<?, ?> map -> {
                List<String> members = new ArrayList<>();
                map.forEach((key, member) -> members.add(write(key) + ":" + write(member)));
                yield "{" + String.join(",", members) + "}";
            }
            case Null _ -> "null";
            default -> value.toString();
        };
    }

    private static String quote(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            int escape = "\"\\\b\f\n\r\t".indexOf(c);
            if (escape >= 0) {
                out.append('\\').append("\"\\bfnrt".charAt(escape));
            } else if (c < ' ') {
                out.append(c < 16 ? "\\u000" : "\\u00").append(Integer.toHexString(c));
            } else {
                out.append(c);
            }
        }
        return out.append('"').toString();
    }
}
