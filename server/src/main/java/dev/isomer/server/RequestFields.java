package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An object in a request's body. It remembers which keys were asked for, so that {@link #refuseUnread} can name a parameter
 * that nothing honours. A null counts as absent.
 */
final class RequestFields {
    private static final String SOURCE = "The request";

    private final JsonObject json;
    private final String prefix;
    private final MemoryBudget.Claim memory;
    private final Set<String> read = new HashSet<>();
    private final List<RequestFields> children = new ArrayList<>();

    RequestFields(@Nullable Object value, String path, MemoryBudget.Claim memory) {
        this.memory = memory;
        try {
            json = JsonObject.of(value, SOURCE, path);
        } catch (IsomerException refusal) {
            throw ApiError.of(refusal, path.isEmpty() ? null : path);
        }
        prefix = path.isEmpty() ? "" : path + ".";
    }

    @Nullable
    Object get(String key) {
        read.add(key);
        return json.get(key);
    }

    boolean has(String key) {
        return get(key) != null;
    }

    String string(String key) {
        return typed(key, () -> json.string(key));
    }

    String string(String key, String otherwise) {
        return has(key) ? string(key) : otherwise;
    }

    /** Returns a string that will be parsed as JSON, and claims the memory for its values. */
    String jsonString(String key) {
        String text = string(key);
        memory.grow(RequestBody.heapOfValues(text.getBytes(StandardCharsets.UTF_8)));
        return text;
    }

    boolean bool(String key, boolean otherwise) {
        return typed(key, () -> json.bool(key, otherwise));
    }

    Optional<Integer> integer(String key, int least, int most) {
        if (!has(key)) {
            return Optional.empty();
        }
        int value = typed(key, () -> json.integer(key));
        if (value < least || value > most) {
            throw invalid(
                    key, "must be " + (value < least ? "at least " + least : "at most " + most) + ", but is " + value);
        }
        return Optional.of(value);
    }

    double number(String key, double otherwise) {
        return typed(key, () -> json.number(key, otherwise));
    }

    double number(String key, int least, int most, double otherwise) {
        double value = number(key, otherwise);
        if (value >= least && value <= most) {
            return value;
        }
        throw invalid(key, "must be from " + least + " to " + most + ", but is " + value);
    }

    /** Returns an array of strings, for which one string may stand. */
    List<String> strings(String key) {
        return get(key) instanceof String one ? List.of(one) : typed(key, () -> json.strings(key));
    }

    RequestFields object(String key) {
        return child(typed(key, () -> json.object(key)).asMap(), key);
    }

    /** Returns a nested object as JSON text, whatever its keys. */
    String objectText(String key) {
        return JsonText.line(typed(key, () -> json.object(key)).asMap());
    }

    List<RequestFields> objects(String key) {
        List<RequestFields> objects = new ArrayList<>();
        for (Object element : typed(key, () -> json.list(key))) {
            objects.add(child(element, key + "[" + objects.size() + "]"));
        }
        return objects;
    }

    private RequestFields child(@Nullable Object value, String name) {
        RequestFields child = new RequestFields(value, prefix + name, memory);
        children.add(child);
        return child;
    }

    /** Lets through keys that have no bearing on the answer. */
    void ignore(String... keys) {
        read.addAll(List.of(keys));
    }

    /** Lets a key through only with a value that asks for nothing: an empty one, or one of {@code neutral}. */
    void requireNeutral(String key, Object... neutral) {
        Object value = get(key);
        if (value == null || value.equals("") || value.equals(List.of()) || value.equals(Map.of())) {
            return;
        }
        for (Object allowed : neutral) {
            if ((value instanceof Number given && allowed instanceof Number number)
                    ? given.doubleValue() == number.doubleValue()
                    : value.equals(allowed)) {
                return;
            }
        }
        throw unsupported(key, neutral.length == 0 ? "is not supported" : "can only be " + JsonText.line(neutral[0]));
    }

    /** Returns what {@code step} makes of a key's value, and blames its refusal on that key. */
    <T> T about(String key, Supplier<T> step) {
        try {
            return step.get();
        } catch (IsomerException refusal) {
            throw ApiError.of(
                    new IsomerException(refusal.reason(), subject(key) + " is refused. " + refusal.getMessage()),
                    prefix + key);
        }
    }

    /** Hands a number, if it is given, to something that checks its range. */
    void ifNumber(String key, Consumer<Double> setter) {
        if (has(key)) {
            double value = number(key, 0);
            var _ = about(key, () -> {
                setter.accept(value);
                return value;
            });
        }
    }

    private <T> T typed(String key, Supplier<T> accessor) {
        read.add(key);
        try {
            return accessor.get();
        } catch (IsomerException refusal) {
            throw ApiError.of(refusal, prefix + key);
        }
    }

    /** Refuses the first key, here or in an object that was taken from here, that nothing has asked for. */
    void refuseUnread() {
        for (String key : json.keys()) {
            if (json.has(key) && !read.contains(key)) {
                throw unsupported(key.length() > 100 ? key.substring(0, 100) + "..." : key, "is not supported");
            }
        }
        children.forEach(RequestFields::refuseUnread);
    }

    ApiError invalid(String key, String problem) {
        return new ApiError(400, "invalid_value", prefix + key, subject(key) + " " + problem + ".");
    }

    ApiError unsupported(String key, String problem) {
        return new ApiError(400, "unsupported_parameter", prefix + key, subject(key) + " " + problem + ".");
    }

    private String subject(String key) {
        return SOURCE + ": \"" + prefix + key + "\"";
    }
}
