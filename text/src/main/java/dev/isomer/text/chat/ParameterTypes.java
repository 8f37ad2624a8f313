package dev.isomer.text.chat;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JSON types that a tool's parameters may have. It takes any schema, also one that no grammar could follow. */
final class ParameterTypes {
    private static final Set<String> ANY = Set.of("string", "integer", "number", "boolean", "null", "array", "object");

    private final Map<String, @Nullable Object> root;

    ParameterTypes(ChatTool tool) {
        root = JsonArguments.object(tool.parameters(), "The parameters of the tool " + tool.name());
    }

    /** Returns the types that the schema names for a parameter, or all if it names none. */
    Set<String> of(String name) {
        List<Map<?, ?>> objects = parts(Stream.of(root));
        List<Map<?, ?>> schemas = parts(objects.stream()
                .map(object -> object.get("properties") instanceof Map<?, ?> listed ? listed.get(name) : null));
        if (schemas.isEmpty()) {
            schemas = parts(objects.stream().map(object -> object.get("additionalProperties")));
        }
        Set<String> types = new HashSet<>();
        for (Map<?, ?> schema : schemas) {
            if (schema.get("enum") instanceof List<?> values) {
                values.forEach(value -> types.add(typeOf(value)));
            } else if (schema.containsKey("const")) {
                types.add(typeOf(schema.get("const")));
            } else if (schema.get("type") instanceof List<?> names) {
                names.forEach(type -> types.add(String.valueOf(type)));
            } else if (schema.get("type") instanceof String type) {
                types.add(type);
            }
            if (Objects.equals(schema.get("nullable"), true)) {
                types.add("null");
            }
        }
        return types.isEmpty() || !ANY.containsAll(types) ? ANY : types;
    }

    /** Returns some schemas, with all that they refer to or combine. */
    private List<Map<?, ?>> parts(Stream<? extends @Nullable Object> schemas) {
        List<@Nullable Object> pending = new ArrayList<>();
        schemas.forEach(pending::add);
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Map<?, ?>> parts = new ArrayList<>();
        while (!pending.isEmpty()) {
            if (pending.removeLast() instanceof Map<?, ?> schema && seen.add(schema)) {
                parts.add(schema);
                pending.add(schema.get("$ref") instanceof String pointer ? at(pointer) : null);
                for (String keyword : List.of("anyOf", "oneOf", "allOf")) {
                    pending.addAll(schema.get(keyword) instanceof List<?> choices ? choices : List.of());
                }
            }
        }
        return parts;
    }

    private @Nullable Object at(String pointer) {
        Object place = root;
        for (String step : Stream.of(pointer.split("/", -1)).skip(1).toList()) {
            place = place instanceof Map<?, ?> members ? members.get(key(step)) : null;
        }
        return place;
    }

    private static String key(String step) {
        try {
            return URLDecoder.decode(step.replace("+", "%2B"), StandardCharsets.UTF_8)
                    .replace("~1", "/")
                    .replace("~0", "~");
        } catch (IllegalArgumentException notEncoded) {
            return step;
        }
    }

    private static String typeOf(@Nullable Object value) {
        return switch (value) {
            case null -> "null";
            case String _ -> "string";
            case Boolean _ -> "boolean";
            case Number _ -> "number";
            case List<?> _ -> "array";
            default -> "object";
        };
    }
}
