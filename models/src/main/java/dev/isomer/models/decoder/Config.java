package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The sizes and settings of a model, whichever kind of file they came from.
 *
 * @param heads those of a layer whose state has no others
 * @param states what each layer remembers
 * @param rotaries each rotary that a layer may use
 * @param neighbours whether the rows of queries and keys are in the order that rotates {@code (2i, 2i + 1)}
 * @param biased the projections that add a bias, by their names in GGUF
 * @param tied whether the embedding serves as the head, where no other head is stored
 * @param architecture takes the model's weights
 */
record Config(
        int vocabulary,
        int hidden,
        int intermediate,
        int positions,
        Heads heads,
        float epsilon,
        List<LayerState> states,
        List<Rotary> rotaries,
        boolean neighbours,
        Set<String> biased,
        boolean tied,
        BiFunction<Config, Parameters, Architecture> architecture) {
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
        return states.size();
    }

    /** Returns the layer whose keys and values a layer of attention reads: itself, unless it shares another's. */
    int source(int layer) {
        return states.get(layer) instanceof LayerState.SharedKv shared ? shared.source() : layer;
    }

    /** Returns the settings of a layer of attention. */
    LayerState.Kv kv(int layer) {
        return (LayerState.Kv) states.get(source(layer));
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
        private BiFunction<Integer, LayerState.Kv, LayerState> states = (_, usual) -> usual;
        private @Nullable BiFunction<Config, Parameters, Architecture> architecture;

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

        /** Sets one rotary for all layers, or also a second for those with a window. */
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

        /** Sets each layer's state from its number, and from the keys and values that the other settings would give it. */
        Builder states(BiFunction<Integer, LayerState.Kv, LayerState> ofLayer) {
            states = ofLayer;
            return this;
        }

        /** Sets what takes the weights. It holds the settings that only its family has. */
        Builder architecture(BiFunction<Config, Parameters, Architecture> ofWeights) {
            architecture = ofWeights;
            return this;
        }

        private LayerState state(int layer) {
            int window = windows.get(layer);
            Rotary rotary = rotaries.isEmpty() ? null : window > 0 ? rotaries.getLast() : rotaries.getFirst();
            LayerState state = states.apply(layer, new LayerState.Kv(heads, window, scale, rotary));
            return state instanceof LayerState.Kv kv && kv.window() >= positions ? kv.withWindow(0) : state;
        }

        Config build() {
            List<LayerState> all =
                    IntStream.range(0, layers).mapToObj(this::state).toList();
            Set<Rotary> used = new LinkedHashSet<>(rotaries);
            for (LayerState state : all) {
                if (state instanceof LayerState.Kv kv && kv.rotary() != null) {
                    used.add(kv.rotary());
                }
            }
            return new Config(
                    vocabulary,
                    hidden,
                    intermediate,
                    positions,
                    heads,
                    epsilon,
                    all,
                    List.copyOf(used),
                    neighbours,
                    Set.copyOf(biased),
                    tied,
                    Objects.requireNonNull(architecture, "architecture"));
        }
    }
}
