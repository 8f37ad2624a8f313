package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The keywords at one place in a schema, checked. What a {@code $ref} points to is a subschema of its own. */
final class Subschema {
    static final int UNBOUNDED = Integer.MAX_VALUE;

    /** The types. Here a "number" is one that is not an "integer", so that types intersect as sets. */
    static final List<String> TYPES = List.of("object", "array", "string", "number", "integer", "boolean", "null");

    /** Objects and arrays have no order, so a set of them whose hashes collide takes quadratic time. */
    private static final int MOST_COMPOSITES = 2_000;

    private static final Set<String> ANNOTATIONS = Set.of(
            "title",
            "description",
            "default",
            "examples",
            "example",
            "deprecated",
            "readOnly",
            "writeOnly",
            "$comment",
            "$schema",
            "$defs",
            "definitions",
            "contentEncoding",
            "contentMediaType",
            "contentSchema",
            "externalDocs");

    final String place;
    final Set<String> types = new HashSet<>(TYPES);
    final List<Set<Object>> enums = new ArrayList<>();
    final List<Subschema> allOf = new ArrayList<>();
    final List<Subschema> anyOf = new ArrayList<>();
    final List<Subschema> oneOf = new ArrayList<>();
    final Map<String, Subschema> properties = new LinkedHashMap<>();
    final Set<String> required = new LinkedHashSet<>();
    final List<Subschema> prefixItems = new ArrayList<>();
    final List<NumberShape.Bound> bounds = new ArrayList<>();
    boolean listsProperties;
    int minLength;
    int maxLength = UNBOUNDED;
    int minItems;
    int maxItems = UNBOUNDED;

    @Nullable
    String ref;

    @Nullable
    String discriminator;

    @Nullable
    String pattern;

    @Nullable
    String format;

    @Nullable
    BigDecimal multipleOf;

    @Nullable
    Subschema additionalProperties;

    @Nullable
    Subschema propertyNames;

    @Nullable
    Subschema items;

    /** Reads {@code json}, which stands at the JSON pointer {@code place}. */
    Subschema(Object json, String place) {
        this.place = place;
        if (json instanceof Map<?, ?> keywords) {
            keywords.forEach((keyword, value) -> read((String) keyword, value, keywords));
        } else if (json.equals(false)) {
            types.clear();
        } else if (!json.equals(true)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The schema at " + place + " must be an object, true or false.");
        }
    }

    static IsomerException refusal(Reason reason, String keyword, String place, String problem) {
        return new IsomerException(reason, "The schema's \"" + keyword + "\" at " + place + " " + problem + ".");
    }

    private void read(String keyword, Object value, Map<?, ?> siblings) {
        switch (keyword) {
            case "type" -> readTypes(value, Objects.equals(siblings.get("nullable"), true));
            case "nullable" -> as(Boolean.class, keyword, value, "true or false");
            case "enum" -> readEnum(list(keyword, value));
            case "const" -> enums.add(Set.of(value));
            case "$ref" -> ref = text(keyword, value);
            case "allOf" -> allOf.addAll(branches(keyword, value));
            case "anyOf" -> anyOf.addAll(branches(keyword, value));
            case "oneOf" -> oneOf.addAll(branches(keyword, value));
            case "discriminator" ->
                discriminator =
                        value instanceof Map<?, ?> map && map.get("propertyName") instanceof String name ? name : null;
            case "properties" -> readProperties(value);
            case "required" ->
                list(keyword, value)
                        .forEach(name -> required.add(as(String.class, keyword, name, "a list of strings")));
            case "additionalProperties" -> additionalProperties = child(keyword, value);
            case "propertyNames" -> propertyNames = child(keyword, value);
            case "items" -> items = child(keyword, value);
            case "prefixItems" -> prefixItems.addAll(branches(keyword, value));
            case "minItems" -> minItems = count(keyword, value);
            case "maxItems" -> maxItems = count(keyword, value);
            case "minLength" -> minLength = count(keyword, value);
            case "maxLength" -> maxLength = count(keyword, value);
            case "pattern" -> pattern = text(keyword, value);
            case "format" -> readFormat(text(keyword, value));
            case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum" ->
                bounds.add(new NumberShape.Bound(
                        as(BigDecimal.class, keyword, value, "a number"),
                        keyword.endsWith("aximum"),
                        keyword.startsWith("ex")));
            case "multipleOf" -> {
                if (!(value instanceof BigDecimal number) || number.signum() <= 0) {
                    throw malformed(keyword, "a number above 0");
                }
                multipleOf = number;
            }
            default -> {
                boolean idle = ANNOTATIONS.contains(keyword)
                        || keyword.startsWith("x-")
                        || (keyword.equals("$id") && place.equals("#"))
                        || (keyword.equals("uniqueItems") && value.equals(false));
                if (!idle) {
                    throw refusal(Reason.UNSUPPORTED, keyword, place, "is not supported");
                }
            }
        }
    }

    private void readEnum(List<?> values) {
        if (values.stream()
                        .filter(value -> value instanceof List<?> || value instanceof Map<?, ?>)
                        .count()
                > MOST_COMPOSITES) {
            throw refusal(Reason.TOO_LONG, "enum", place, "lists more than " + MOST_COMPOSITES + " objects and arrays");
        }
        enums.add(new LinkedHashSet<>(values));
    }

    private void readTypes(Object value, boolean nullable) {
        types.clear();
        for (Object type : value instanceof List<?> list ? list : List.of(value)) {
            if (!(type instanceof String name) || !TYPES.contains(name)) {
                throw malformed("type", "one or more of " + String.join(", ", TYPES));
            }
            types.add(name);
        }
        if (types.contains("number")) {
            types.add("integer");
        }
        if (nullable) {
            types.add("null");
        }
    }

    private void readProperties(Object value) {
        if (!(value instanceof Map<?, ?> map)) {
            throw malformed("properties", "an object");
        }
        listsProperties = true;
        map.forEach((key, schema) -> {
            String name = (String) key;
            properties.put(name, child("properties/" + name.replace("~", "~0").replace("/", "~1"), schema));
        });
    }

    private void readFormat(String name) {
        if (!StringFormats.isKnown(name)) {
            throw refusal(
                    Reason.UNSUPPORTED, "format", place, "is " + SchemaJson.write(name) + ", which is not supported");
        }
        format = name;
        if (name.equals("int32") || name.equals("int64")) {
            long most = name.equals("int32") ? Integer.MAX_VALUE : Long.MAX_VALUE;
            bounds.add(new NumberShape.Bound(BigDecimal.valueOf(most), true, false));
            bounds.add(new NumberShape.Bound(BigDecimal.valueOf(-most - 1), false, false));
        }
    }

    private Subschema child(String path, Object json) {
        // Places are kept for refusals only, so a long one is cut rather than copied into every descendant.
        String inner = place + "/" + path;
        return new Subschema(json, inner.length() > 400 ? "…" + inner.substring(inner.length() - 399) : inner);
    }

    private List<Subschema> branches(String keyword, Object value) {
        List<?> list = list(keyword, value);
        if (list.isEmpty()) {
            throw malformed(keyword, "a list that is not empty");
        }
        List<Subschema> branches = new ArrayList<>();
        for (Object branch : list) {
            branches.add(child(keyword + "/" + branches.size(), branch));
        }
        return branches;
    }

    private int count(String keyword, Object value) {
        if (!(value instanceof BigDecimal number) || number.signum() < 0 || number.scale() > 0) {
            throw malformed(keyword, "a whole number that is not negative");
        }
        return number.min(BigDecimal.valueOf(UNBOUNDED)).intValueExact();
    }

    private String text(String keyword, Object value) {
        return as(String.class, keyword, value, "a string");
    }

    private List<?> list(String keyword, Object value) {
        return as(List.class, keyword, value, "a list");
    }

    private <T> T as(Class<T> type, String keyword, Object value, String expected) {
        if (!type.isInstance(value)) {
            throw malformed(keyword, expected);
        }
        return type.cast(value);
    }

    private IsomerException malformed(String keyword, String expected) {
        return refusal(Reason.INVALID_INPUT, keyword, place, "must be " + expected);
    }
}
