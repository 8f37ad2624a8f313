package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * The sizes and settings of a model, whichever kind of file they came from.
 *
 * @param scale what multiplies attention's scores
 * @param windows for each layer, the most keys that a query sees; 0 for all
 * @param rotaries none, or one for all layers, or a second for those with a window
 * @param neighbours whether the rows of queries and keys are in the order that rotates {@code (2i, 2i + 1)}
 * @param biased the projections that add a bias, by their names in GGUF
 * @param tied whether the embedding serves as the head, where no other head is stored
 */
record Config(
        int vocabulary,
        int hidden,
        int intermediate,
        int positions,
        Heads heads,
        float epsilon,
        float scale,
        List<Integer> windows,
        List<Rotary> rotaries,
        boolean neighbours,
        Set<String> biased,
        boolean tied) {
    private static final int MAX_HEAD = 1 << 12;

    /** The numbers of query heads and of KV heads, and the length of each. */
    record Heads(int queries, int keys, int dim) {
        /** Reads the three from these keys, of which the last two may be absent. */
        static Heads read(JsonObject json, int hidden, String queriesKey, String keysKey, String dimKey) {
            int queries = size(json, queriesKey);
            int keys = json.has(keysKey) ? size(json, keysKey) : queries;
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

    static float inverseRoot(double value) {
        return (float) (1 / Math.sqrt(value));
    }

    /** Returns the scale of scores between heads of this length, whose queries and keys are each lengthened by {@code gain}. */
    static float scale(int dim, double gain) {
        return (float) (inverseRoot(dim) * gain * gain);
    }

    /** The sizes that every model has, and what a family then adds. It starts with no window, rotation or bias. */
    static final class Builder {
        final int hidden;
        final int layers;
        final Heads heads;
        private final int vocabulary;
        private final int intermediate;
        private final int positions;
        private final Set<String> biased = new HashSet<>();
        private float epsilon;
        private float scale;
        private List<Integer> windows;
        private List<Rotary> rotaries = List.of();
        private boolean neighbours;
        private boolean tied;

        Builder(int vocabulary, int hidden, int intermediate, int positions, int layers, Heads heads) {
            this.vocabulary = vocabulary;
            this.hidden = hidden;
            this.intermediate = intermediate;
            this.positions = positions;
            this.layers = layers;
            this.heads = heads;
            this.scale = inverseRoot(heads.dim());
            this.windows = Collections.nCopies(layers, 0);
        }

        Builder epsilon(float value) {
            epsilon = value;
            return this;
        }

        Builder scale(float value) {
            scale = value;
            return this;
        }

        /** Sets the window of each layer from its number. */
        Builder windows(IntUnaryOperator ofLayer) {
            windows = IntStream.range(0, layers).map(ofLayer).boxed().toList();
            return this;
        }

        Builder rotaries(Rotary... values) {
            rotaries = List.of(values);
            return this;
        }

        Builder rotatingNeighbours() {
            neighbours = true;
            return this;
        }

        /** Adds to the projections that have a bias. */
        Builder biased(List<String> modules) {
            biased.addAll(modules);
            return this;
        }

        Builder tied(boolean value) {
            tied = value;
            return this;
        }

        Config build() {
            return new Config(
                    vocabulary,
                    hidden,
                    intermediate,
                    positions,
                    heads,
                    epsilon,
                    scale,
                    windows,
                    rotaries,
                    neighbours,
                    Set.copyOf(biased),
                    tied);
        }
    }
}
