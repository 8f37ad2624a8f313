package dev.isomer.models.weights;

import dev.isomer.runtime.json.JsonObject;
import java.util.List;

/** Reads the values of {@code config.json} or of a GGUF file's metadata. A wrong one is refused by the name of its key. */
public final class ModelSettings {
    /** The most layers in a model. */
    public static final int MAX_LAYERS = 1024;

    /** The largest of a model's other sizes. */
    public static final int MAX_SIZE = 1 << 24;

    private ModelSettings() {}

    /** Returns an integer from 1 to {@link #MAX_SIZE}. */
    public static int size(JsonObject json, String key) {
        return size(json, key, MAX_SIZE);
    }

    /** Returns an integer from 1 to {@code most}. */
    public static int size(JsonObject json, String key, int most) {
        int size = json.integer(key);
        if (size < 1 || size > most) {
            throw json.invalid(key, "is " + size + ", but must be from 1 to " + most);
        }
        return size;
    }

    /** Returns an integer of at least 1. */
    public static int count(JsonObject json, String key) {
        int value = json.integer(key);
        if (value < 1) {
            throw json.invalid(key, "must be at least 1, but is " + value);
        }
        return value;
    }

    /** Returns the number of labels that a model scores. */
    public static int labels(JsonObject json) {
        return json.has("id2label") ? json.object("id2label").keys().size() : json.integer("num_labels", 2);
    }

    /** Returns a number that is positive and finite as an f32. */
    public static double positive(JsonObject json, String key) {
        float value = (float) json.number(key);
        if (!(value > 0) || Float.isInfinite(value)) {
            throw json.invalid(key, "is " + json.number(key) + ", but must be positive and finite");
        }
        return json.number(key);
    }

    /** Returns such a number, or {@code otherwise} if the key is absent. */
    public static double positive(JsonObject json, String key, double otherwise) {
        return json.has(key) ? positive(json, key) : otherwise;
    }

    /** Returns what a norm adds to the variance, which may be 0. */
    public static float epsilon(JsonObject json, String key) {
        return json.number(key) == 0 ? 0 : (float) positive(json, key);
    }

    /** Refuses a key that has another value than {@code value} or one of its other spellings. It may be absent. */
    public static void requireValue(JsonObject json, String key, String value, String... aliases) {
        String given = json.string(key, value);
        if (!given.equals(value) && !List.of(aliases).contains(given)) {
            throw json.unsupported(key, "is " + given + ", and only " + value + " is supported");
        }
    }

    /** Refuses a key that is present and not false. */
    public static void refuseIfSet(JsonObject json, String key, String reason) {
        if (json.has(key) && !Boolean.FALSE.equals(json.get(key))) {
            throw json.unsupported(key, "is set, and " + reason);
        }
    }
}
