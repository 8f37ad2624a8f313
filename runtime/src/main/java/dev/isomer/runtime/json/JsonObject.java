package dev.isomer.runtime.json;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A JSON object with typed accessors, whose errors name the file and the full path of the key. A key whose value is
 * null counts as absent. An accessor with no default refuses an absent key; all refuse a value of another type.
 */
public final class JsonObject {
    private final Map<String, @Nullable Object> values;
    private final String source;
    private final String prefix;

    private JsonObject(Map<String, @Nullable Object> values, String source, String prefix) {
        this.values = values;
        this.source = source;
        this.prefix = prefix;
    }

    /** Views a parsed value that is the whole of {@code sourceName}. */
    public static JsonObject of(@Nullable Object value, String sourceName) {
        return of(value, sourceName, "");
    }

    /** Views a parsed value that lies at {@code path}, such as {@code model.vocab}, in its source. */
    @SuppressWarnings("unchecked") // A parser makes no other kind of map.
    public static JsonObject of(@Nullable Object value, String sourceName, String path) {
        if (value instanceof Map<?, ?>) {
            return new JsonObject((Map<String, @Nullable Object>) value, sourceName, path.isEmpty() ? "" : path + ".");
        }
        String subject = path.isEmpty() ? sourceName : sourceName + ": \"" + path + "\"";
        throw new IsomerException(
                Reason.INVALID_INPUT, subject + " must be a JSON object, but is " + describe(value) + ".");
    }

    /** Returns the name of the file that this came from. */
    public String source() {
        return source;
    }

    /** Returns the plain values, in the file's order. */
    public Map<String, @Nullable Object> asMap() {
        return Collections.unmodifiableMap(values);
    }

    /** Returns the keys in the file's order, those with null values too. */
    public Set<String> keys() {
        return Collections.unmodifiableSet(values.keySet());
    }

    /** Returns whether {@code key} has a value other than null. */
    public boolean has(String key) {
        return values.get(key) != null;
    }

    /** Returns the plain value, for a key that may take several types. */
    public @Nullable Object get(String key) {
        return values.get(key);
    }

    /** Returns a string. */
    public String string(String key) {
        if (values.get(key) instanceof String text) {
            return text;
        }
        throw mismatch(key, "a string");
    }

    /** Returns a string, or the default. */
    public String string(String key, String otherwise) {
        return has(key) ? string(key) : otherwise;
    }

    /** Returns true or false. */
    public boolean bool(String key) {
        if (values.get(key) instanceof Boolean flag) {
            return flag;
        }
        throw mismatch(key, "true or false");
    }

    /** Returns true or false, or the default. */
    public boolean bool(String key, boolean otherwise) {
        return has(key) ? bool(key) : otherwise;
    }

    /** Returns a whole number of 32 bits, which may be written as {@code 4096.0}. */
    public int integer(String key) {
        if (values.get(key) instanceof Number number && number.doubleValue() == number.intValue()) {
            return number.intValue();
        }
        throw mismatch(key, "a 32-bit whole number");
    }

    /** Returns a whole number of 32 bits, or the default. */
    public int integer(String key, int otherwise) {
        return has(key) ? integer(key) : otherwise;
    }

    /** Returns a number. */
    public double number(String key) {
        if (values.get(key) instanceof Number number) {
            return number.doubleValue();
        }
        throw mismatch(key, "a number");
    }

    /** Returns a number, or the default. */
    public double number(String key, double otherwise) {
        return has(key) ? number(key) : otherwise;
    }

    /** Returns a nested object. */
    public JsonObject object(String key) {
        if (values.get(key) instanceof Map<?, ?> map) {
            return of(map, source, prefix + key);
        }
        throw mismatch(key, "an object");
    }

    /** Returns an array's plain values. */
    public List<?> list(String key) {
        if (values.get(key) instanceof List<?> list) {
            return list;
        }
        throw mismatch(key, "an array");
    }

    /** Returns an array of objects. */
    public List<JsonObject> objects(String key) {
        List<JsonObject> objects = new ArrayList<>();
        for (Object element : list(key)) {
            objects.add(of(element, source, prefix + key + "[" + objects.size() + "]"));
        }
        return objects;
    }

    /** Returns an array of strings. */
    public List<String> strings(String key) {
        List<String> strings = new ArrayList<>();
        for (Object element : list(key)) {
            if (!(element instanceof String text)) {
                throw invalid(key, "must hold strings, but holds " + describe(element));
            }
            strings.add(text);
        }
        return strings;
    }

    /** Returns an array of whole numbers. */
    public List<Long> longs(String key) {
        List<Long> longs = new ArrayList<>();
        for (Object element : list(key)) {
            if (!(element instanceof Long number)) {
                throw invalid(key, "must hold 64-bit whole numbers, but holds " + describe(element));
            }
            longs.add(number);
        }
        return longs;
    }

    /** Returns 64 bits that are written as 16 hexadecimal digits. */
    public long hex(String key) {
        String digits = string(key);
        if (digits.length() != 16 || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            throw mismatch(key, "16 hexadecimal digits");
        }
        return HexFormat.fromHexDigitsToLong(digits);
    }

    /** Refuses a file that is not of one of Isomer's own formats, or has a version that this release does not know. */
    public void requireFormat(String format, int version) {
        if (!format.equals(get("format"))) {
            throw mismatch("format", "\"" + format + "\"");
        } else if (integer("version") != version) {
            throw new IsomerException(
                    Reason.UNSUPPORTED_VERSION,
                    message(
                            "version",
                            "is " + integer("version") + ", and this release reads only version " + version));
        }
    }

    /** Returns the error {@code FILE: "KEY" PROBLEM.} for a value that makes no sense. */
    public IsomerException invalid(String key, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, message(key, problem));
    }

    /** Returns the error {@code FILE: "KEY" PROBLEM.} for a value that makes sense but is not implemented. */
    public IsomerException unsupported(String key, String problem) {
        return new IsomerException(Reason.UNSUPPORTED, message(key, problem));
    }

    private String message(String key, String problem) {
        return source + ": \"" + prefix + key + "\" " + problem + ".";
    }

    private IsomerException mismatch(String key, String expected) {
        return values.containsKey(key)
                ? invalid(key, "must be " + expected + ", but is " + describe(values.get(key)))
                : invalid(key, "is missing");
    }

    private static String describe(@Nullable Object value) {
        if (value instanceof String text) {
            return "\"" + (text.length() > 60 ? text.substring(0, 60) + "..." : text) + "\"";
        }
        return value instanceof Map ? "an object" : value instanceof List ? "an array" : String.valueOf(value);
    }
}
