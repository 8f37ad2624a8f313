package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.StateLayout.Columns;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What an architecture sees of one step: its tokens, their positions, and each layer's state. */
final class Pass {
    private record Written(Tensor keys, Tensor values) {}

    private final Graph.Scope graph;
    private final Config config;
    private final StateLayout layout;
    private final Tensor positions;
    private final boolean cached;
    private final boolean everyToken;

    /** What attends in place of a cache, where the step holds several whole texts. */
    private final Backbone.@Nullable Mixer mixer;

    private final Map<Rotary, Rotary.Angles> angles = new HashMap<>();

    /** By layer. With no cache, a layer that shares keys and values takes them from here. */
    private final Map<Integer, Written> written = new HashMap<>();

    private Pass(
            Graph.Scope graph,
            Config config,
            Tensor positions,
            boolean cached,
            boolean everyToken,
            Backbone.@Nullable Mixer mixer) {
        this.mixer = mixer;
        this.graph = graph;
        this.config = config;
        this.layout = new StateLayout(config);
        this.positions = positions;
        this.cached = cached;
        this.everyToken = everyToken;
    }

    /** Returns a step of the graph that {@link Steps} declares, which needs the logits of every token or only of the last. */
    static Pass cached(Graph.Scope graph, Config config, boolean everyToken) {
        return new Pass(graph, config, graph.input("positions"), /* cached= */ true, everyToken, null);
    }

    /** Returns the one step of a whole text, which keeps nothing. */
    static Pass whole(Graph.Scope graph, Config config, int tokens) {
        Tensor positions = Tensor.copyOf(IntStream.range(0, tokens).toArray(), tokens);
        return new Pass(graph, config, positions, /* cached= */ false, /* everyToken= */ false, null);
    }

    /** Returns a step of whole texts that lie end to end. It keeps nothing, and needs every token's row. */
    static Pass packed(Graph.Scope graph, Config config, Tensor positions, Backbone.Mixer mixer) {
        return new Pass(graph, config, positions, /* cached= */ false, /* everyToken= */ true, mixer);
    }

    /** Declares the inputs that every pass has: the ids, and the cosines and sines of their rotary angles. */
    static Graph.Builder inputs(String name, Config config, Dim tokens) {
        Graph.Builder inputs = Graph.builder(name).input("ids", ElementType.I32, tokens);
        for (int rotary = 0; rotary < config.rotaries().size(); rotary++) {
            Dim[] angles = {
                tokens, Dim.of(1), Dim.of(config.rotaries().get(rotary).pairs())
            };
            inputs.input(Rotary.input("cos", rotary), ElementType.F32, angles)
                    .input(Rotary.input("sin", rotary), ElementType.F32, angles);
        }
        return inputs;
    }

    /** Returns the step's token ids. */
    Tensor ids() {
        return graph.input("ids");
    }

    /** Returns each token's position in its sequence. */
    Tensor positions() {
        return positions;
    }

    /** Turns {@code [tokens, heads, dim]} by the tokens' rotary angles, if the layer has any. What lies past their pairs stays as it is. */
    Tensor rotate(Ops ops, int layer, Tensor x) {
        Rotary rotary = config.kv(layer).rotary();
        if (rotary == null) {
            return x;
        }
        Rotary.Angles all = angles.computeIfAbsent(rotary, this::angles);
        Tensor cos = neededOfAll(layer - 1, all.cos());
        Tensor sin = neededOfAll(layer - 1, all.sin());
        long width = 2L * rotary.pairs();
        boolean partial = width < x.shape(2);
        Tensor pairs = partial ? x.slice(2, 0, width) : x;
        Tensor turned = config.neighbours() ? ops.ropeNeighbours(pairs, cos, sin) : ops.rope(pairs, cos, sin);
        return partial ? ops.concat(List.of(turned, x.slice(2, width, x.shape(2))), 2) : turned;
    }

    private Rotary.Angles angles(Rotary rotary) {
        int index = config.rotaries().indexOf(rotary);
        return mixer != null
                ? rotary.at(graph, positions)
                : new Rotary.Angles(graph.input(Rotary.input("cos", index)), graph.input(Rotary.input("sin", index)));
    }

    /** Attends {@code [tokens, heads, dim]} queries to the tokens so far, and returns the {@link #needed} rows. */
    Tensor attend(Ops ops, int layer, Tensor q, Tensor k, Tensor v) {
        return attend(ops, layer, q, k, v, null);
    }

    /** Does so with a sink for each head of queries. */
    Tensor attend(Ops ops, int layer, Tensor q, Tensor k, Tensor v, @Nullable Tensor sinks) {
        if (mixer != null) {
            return mixer.attend(
                    ops, q, k, v, config.kv(layer).scale(), config.kv(layer).window());
        }
        KvCache cache = KvCache.none();
        if (cached) {
            Columns own = layout.columns(layer, 0);
            cache = KvCache.of(state(own), input(own, "table"), positions, input(own, "slots"));
        } else {
            written.put(layer, new Written(k, v));
        }
        cache = withSettings(layer, cache);
        return rows(layer, ops.attention(q, k, v, sinks == null ? cache : cache.withSinks(sinks)));
    }

    /** Attends the queries of a layer that shares another's keys and values. */
    Tensor attendShared(Ops ops, int layer, Tensor q) {
        if (!cached) {
            Written source = Objects.requireNonNull(written.get(config.source(layer)));
            return rows(layer, ops.attention(q, source.keys(), source.values(), withSettings(layer, KvCache.none())));
        }
        Columns source = layout.columns(config.source(layer), 0);
        KvCache cache = KvCache.of(state(source), input(source, "table"), neededOfAll(layer - 1, positions));
        return rows(layer, ops.attention(q, withSettings(layer, cache)));
    }

    private KvCache withSettings(int layer, KvCache cache) {
        return cache.withScale(config.kv(layer).scale())
                .withWindow(config.kv(layer).window());
    }

    private Tensor rows(int layer, Tensor heads) {
        return needed(layer, heads.reshape(-1, config.kv(layer).heads().queryWidth()));
    }

    /** Returns one of a recurrent layer's states. */
    RecurrentState recurrent(int layer, int index) {
        if (!cached) {
            return RecurrentState.none();
        }
        Columns own = layout.columns(layer, index);
        RecurrentState state =
                RecurrentState.of(state(own), input(own, "from"), input(own, "to"), input(own, "offsets"));
        return everyToken ? state.withSavesAfter(input(own, "saves")) : state;
    }

    private Tensor state(Columns columns) {
        return input(columns, "cache").slice(1, columns.from(), columns.to());
    }

    private Tensor input(Columns columns, String name) {
        return graph.input(columns.pool().input(name));
    }

    /**
     * Returns those of the rows that entered a layer which matter after its attention or its recurrence. Once the last state is
     * written, only the tokens whose logits are wanted do.
     */
    Tensor needed(int layer, Tensor rows) {
        return layer == layout.lastWriter() ? neededOfAll(layer, rows) : rows;
    }

    /** Returns the same rows of a tensor that has one for each of the step's tokens. */
    Tensor neededOfAll(int layer, Tensor rows) {
        return everyToken || layer < layout.lastWriter()
                ? rows
                : rows.slice(0, rows.dim(0).plus(-1), rows.dim(0));
    }
}
