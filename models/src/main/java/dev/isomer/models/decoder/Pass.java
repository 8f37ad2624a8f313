package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** What an architecture sees of one step: its tokens, their positions, and the keys and values before them. */
final class Pass {
    private final Graph.Scope graph;
    private final Config config;
    private final Tensor positions;
    private final Dim sequences;
    private final IntFunction<KvCache> caches;

    private Pass(Graph.Scope graph, Config config, Tensor positions, Dim sequences, IntFunction<KvCache> caches) {
        this.graph = graph;
        this.config = config;
        this.positions = positions;
        this.sequences = sequences;
        this.caches = caches;
    }

    /** Returns a step of the graph that {@link Steps} declares. A row of its cache holds one page of every layer. */
    static Pass cached(Graph.Scope graph, Config config) {
        Tensor table = graph.input("table");
        Tensor positions = graph.input("positions");
        long row = PagePool.layerElements(config);
        return new Pass(
                graph,
                config,
                positions,
                table.dim(0),
                layer -> KvCache.of(
                        graph.input("cache").slice(1, layer * row, (layer + 1) * row),
                        table,
                        positions,
                        graph.input("slots")));
    }

    /** Returns the one step of a whole text, which keeps nothing. */
    static Pass whole(Graph.Scope graph, Config config, int tokens) {
        Tensor positions = Tensor.copyOf(IntStream.range(0, tokens).toArray(), tokens);
        return new Pass(graph, config, positions, Dim.of(1), _ -> KvCache.none());
    }

    /** Declares the inputs that every pass has: the ids, and the cosines and sines of their rotary angles. */
    static Graph.Builder inputs(String name, Config config, Dim tokens) {
        Graph.Builder inputs = Graph.builder(name).input("ids", ElementType.I32, tokens);
        Dim[] angles = {tokens, Dim.of(1), Dim.of(config.heads().dim() / 2)};
        for (int rotary = 0; rotary < config.rotaries().size(); rotary++) {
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

    /** Turns {@code [tokens, heads, dim]} by the tokens' rotary angles. */
    Tensor rotate(Ops ops, int layer, Tensor x) {
        Tensor cos = graph.input(Rotary.input("cos", config.rotary(layer)));
        Tensor sin = graph.input(Rotary.input("sin", config.rotary(layer)));
        return config.neighbours() ? ops.ropeNeighbours(x, cos, sin) : ops.rope(x, cos, sin);
    }

    /** Attends {@code [tokens, heads, dim]} queries to the tokens so far, and returns the {@link #needed} rows. */
    Tensor attend(Ops ops, int layer, Tensor q, Tensor k, Tensor v) {
        int window = config.windows().get(layer);
        KvCache cache =
                caches.apply(layer).withScale(config.scale()).withWindow(window >= config.positions() ? 0 : window);
        return needed(
                layer, ops.attention(q, k, v, cache).reshape(-1, config.heads().queryWidth()));
    }

    /** Returns the rows that matter after a layer's attention: after the last layer's, each sequence's last. Several bring one token each. */
    Tensor needed(int layer, Tensor rows) {
        return layer < config.layers() - 1 ? rows : rows.slice(0, rows.dim(0).minus(sequences), rows.dim(0));
    }
}
