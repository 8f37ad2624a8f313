package dev.isomer.models.decoder;

import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The sizes and settings of a model, whichever kind of file they came from.
 *
 * @param scale what multiplies attention's scores
 * @param windows for each layer, the most keys that a query sees; 0 for all
 * @param rotaries none, or one for all layers, or a second for those with a window
 * @param biased the projections that add a bias, by their names in GGUF
 * @param tied whether the embedding serves as the head, where no other head is stored
 */
record Config(
        Family family,
        int vocabulary,
        int hidden,
        int intermediate,
        int positions,
        Heads heads,
        float epsilon,
        float scale,
        List<Integer> windows,
        List<Rotary> rotaries,
        Set<String> biased,
        boolean tied) {
    static final int MAX_LAYERS = 1024;
    static final int MAX_SIZE = 1 << 24;
    private static final int MAX_HEAD = 1 << 12;

    /** The numbers of query heads and of KV heads, and the length of each. */
    record Heads(int queries, int keys, int dim) {
        /** Reads the three from these keys, of which the last two may be absent. */
        static Heads read(JsonObject json, int hidden, String queriesKey, String keysKey, String dimKey) {
            int queries = size(json, queriesKey, MAX_SIZE);
            int keys = json.has(keysKey) ? size(json, keysKey, MAX_SIZE) : queries;
            int dim = json.integer(dimKey, hidden / queries);
            if (queries % keys != 0) {
                throw json.invalid(keysKey, "is " + keys + ", which does not divide the " + queries + " heads");
            } else if (dim < 2 || dim > MAX_HEAD || dim % 2 != 0) {
                throw json.invalid(dimKey, "comes to " + dim + ", but must be even and from 2 to " + MAX_HEAD);
            }
            return new Heads(queries, keys, dim);
        }

        long queryWidth() {
            return (long) queries * dim;
        }

        long keyWidth() {
            return (long) keys * dim;
        }

        /** Views {@code [tokens, heads × dim]} as {@code [tokens, heads, dim]}. */
        Tensor split(Tensor rows) {
            return rows.reshape(-1, rows.shape(1) / dim, dim);
        }
    }

    int layers() {
        return windows.size();
    }

    /** Returns which of the {@link #rotaries} a layer uses. */
    int rotary(int layer) {
        return windows.get(layer) > 0 ? rotaries.size() - 1 : 0;
    }

    static int size(JsonObject json, String key, int most) {
        int size = json.integer(key);
        if (size < 1 || size > most) {
            throw json.invalid(key, "is " + size + ", but must be from 1 to " + most);
        }
        return size;
    }

    static double positive(JsonObject json, String key) {
        float value = (float) json.number(key);
        if (!(value > 0) || Float.isInfinite(value)) {
            throw json.invalid(key, "is " + json.number(key) + ", but must be positive and finite");
        }
        return json.number(key);
    }

    static double positive(JsonObject json, String key, double otherwise) {
        return json.has(key) ? positive(json, key) : otherwise;
    }

    static float epsilon(JsonObject json, String key) {
        return json.number(key) == 0 ? 0 : (float) positive(json, key);
    }

    static float inverseRoot(double value) {
        return (float) (1 / Math.sqrt(value));
    }

    /** Returns the scale of scores between heads of this length, whose queries and keys are each lengthened by {@code gain}. */
    static float scale(int dim, double gain) {
        return (float) (inverseRoot(dim) * gain * gain);
    }

    /** Returns the windows of layers of which the last in each {@code period} sees all keys. */
    static List<Integer> alternating(int layers, int window, int period) {
        return IntStream.range(0, layers)
                .mapToObj(layer -> (layer + 1) % period == 0 ? 0 : window)
                .toList();
    }
}
