package dev.isomer.text.grammar;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.URI;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Period;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** JSON Schema as its specification reads, on finished documents. It shares no code with the grammar. */
final class Validator {
    private final Object root;

    Validator(String schema) {
        root = parse(schema);
    }

    boolean accepts(String document) {
        return valid(root, parse(document));
    }

    private static Object parse(String text) {
        try (JsonParser parser = new JsonFactory().createParser(text)) {
            parser.nextToken();
            Object value = value(parser);
            if (parser.nextToken() != null) {
                throw new IOException("More follows the value in " + text);
            }
            return value;
        } catch (IOException e) {
            throw new UncheckedIOException(text, e);
        }
    }

    private static Object value(JsonParser parser) throws IOException {
        JsonToken token = parser.currentToken();
        if (token == JsonToken.START_OBJECT) {
            Map<String, Object> map = new LinkedHashMap<>();
            while (parser.nextToken() != JsonToken.END_OBJECT) {
                String key = parser.currentName();
                parser.nextToken();
                map.put(key, value(parser));
            }
            return map;
        }
        if (token == JsonToken.START_ARRAY) {
            List<Object> list = new ArrayList<>();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                list.add(value(parser));
            }
            return list;
        }
        if (token.isNumeric()) {
            return parser.getDecimalValue().stripTrailingZeros();
        }
        return token.isBoolean() ? (Object) parser.getBooleanValue() : parser.getValueAsString();
    }

    private boolean valid(Object schema, Object value) {
        if (value instanceof String s && s.codePoints().anyMatch(c -> Character.getType(c) == Character.SURROGATE)) {
            return false;
        }
        return schema instanceof Map<?, ?> map
                ? map.entrySet().stream().allMatch(e -> holds((String) e.getKey(), e.getValue(), map, value))
                : schema.equals(true);
    }

    private boolean holds(String keyword, Object given, Map<?, ?> schema, Object value) {
        List<?> list = given instanceof List<?> many ? many : List.of();
        return switch (keyword) {
            case "type" ->
                list.isEmpty() ? hasType(given, value) : list.stream().anyMatch(t -> hasType(t, value));
            case "enum" -> list.contains(value);
            case "const" -> Objects.equals(given, value);
            case "allOf" -> list.stream().allMatch(s -> valid(s, value));
            case "anyOf" -> list.stream().anyMatch(s -> valid(s, value));
            case "oneOf" -> list.stream().filter(s -> valid(s, value)).count() == 1;
            case "$ref" -> {
                Object target = root;
                for (String step : ((String) given).split("/", -1)) {
                    target = step.equals("#") ? target : ((Map<?, ?>) target).get(step);
                }
                yield valid(target, value);
            }
            default ->
                switch (value) {
                    case Map<?, ?> object -> object(keyword, given, schema, object);
                    case List<?> array -> array(keyword, given, schema, array);
                    case String text -> string(keyword, given, text);
                    case BigDecimal number when given instanceof BigDecimal limit -> number(keyword, limit, number);
                    case null, default -> true;
                };
        };
    }

    private static boolean hasType(Object type, Object value) {
        return switch (value) {
            case null -> type.equals("null");
            case Map<?, ?> _ -> type.equals("object");
            case List<?> _ -> type.equals("array");
            case String _ -> type.equals("string");
            case BigDecimal n -> type.equals("number") || (type.equals("integer") && n.scale() <= 0);
            default -> type.equals("boolean");
        };
    }

    private boolean object(String keyword, Object given, Map<?, ?> schema, Map<?, ?> object) {
        Map<?, ?> listed = schema.get("properties") instanceof Map<?, ?> map ? map : Map.of();
        return switch (keyword) {
            case "required" -> object.keySet().containsAll((List<?>) given);
            case "properties" ->
                object.keySet().stream().allMatch(k -> !listed.containsKey(k) || valid(listed.get(k), object.get(k)));
            case "additionalProperties" ->
                object.keySet().stream().allMatch(k -> listed.containsKey(k) || valid(given, object.get(k)));
            case "propertyNames" -> object.keySet().stream().allMatch(k -> valid(given, k));
            default -> true;
        };
    }

    private boolean array(String keyword, Object given, Map<?, ?> schema, List<?> array) {
        List<?> prefix = schema.get("prefixItems") instanceof List<?> list ? list : List.of();
        return switch (keyword) {
            case "minItems" -> array.size() >= ((BigDecimal) given).intValue();
            case "maxItems" -> array.size() <= ((BigDecimal) given).intValue();
            case "items" -> array.stream().skip(prefix.size()).allMatch(item -> valid(given, item));
            case "prefixItems" ->
                IntStream.range(0, Math.min(prefix.size(), array.size()))
                        .allMatch(i -> valid(prefix.get(i), array.get(i)));
            default -> true;
        };
    }

    private static boolean number(String keyword, BigDecimal limit, BigDecimal number) {
        return switch (keyword) {
            case "minimum" -> number.compareTo(limit) >= 0;
            case "maximum" -> number.compareTo(limit) <= 0;
            case "exclusiveMinimum" -> number.doubleValue() > limit.doubleValue();
            case "exclusiveMaximum" -> number.doubleValue() < limit.doubleValue();
            case "multipleOf" -> number.remainder(limit).signum() == 0;
            default -> true;
        };
    }

    private static boolean string(String keyword, Object given, String text) {
        return switch (keyword) {
            case "minLength" -> text.codePoints().count() >= ((BigDecimal) given).intValue();
            case "maxLength" -> text.codePoints().count() <= ((BigDecimal) given).intValue();
            case "pattern" ->
                Pattern.compile(((String) given).replace("$", "\\z"), Pattern.UNIX_LINES)
                        .matcher(text)
                        .find();
            case "format" -> parsed((String) given, text) != null;
            default -> true;
        };
    }

    /** Returns null or throws if the JDK cannot read {@code text}. No name is looked up. */
    private static Object parsed(String format, String text) {
        String[] halves = text.split(format.equals("email") ? "@" : "T", -1);
        return switch (format) {
            case "date" -> LocalDate.parse(text);
            case "time" -> LocalTime.parse(text.replaceFirst("(Z|[+-]([01]\\d|2[0-3]):[0-5]\\d)$", ""));
            case "date-time" -> List.of(parsed("date", halves[0]), parsed("time", halves[1]));
            case "duration" ->
                List.of(
                        halves[0].equals("P") && halves.length > 1 ? Period.ZERO : Period.parse(halves[0]),
                        halves.length > 1 ? Duration.parse("PT" + halves[1]) : Duration.ZERO);
            case "email" -> halves.length == 2 && !halves[0].isEmpty() ? parsed("hostname", halves[1]) : null;
            case "hostname" -> text.length() <= 253 ? URI.create("x://" + text).getHost() : null;
            case "uri" -> URI.create(text).getHost();
            case "ipv4" -> Inet4Address.ofLiteral(text);
            case "ipv6" -> Inet6Address.ofLiteral(text);
            default -> text.length() == 36 ? UUID.fromString(text) : null;
        };
    }
}
