package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.ops.CachedAttention;
import dev.isomer.tensor.ops.Rope;
import java.util.stream.IntStream;

/** What an architecture sees of one step: its tokens, their positions, and the keys and values before them. */
abstract sealed class Pass {
    final Graph.Scope graph;
    final Config config;
    private final boolean neighbours;

    private Pass(Graph.Scope graph, Config config, boolean neighbours) {
        this.graph = graph;
        this.config = config;
        this.neighbours = neighbours;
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
    final Tensor ids() {
        return graph.input("ids");
    }

    /** Returns each token's position in its sequence. */
    abstract Tensor positions();

    /** Turns {@code [tokens, heads, dim]} by the tokens' rotary angles. */
    final Tensor rotate(Graph.Scope ops, int layer, Tensor x) {
        Tensor cos = graph.input(Rotary.input("cos", config.rotary(layer)));
        Tensor sin = graph.input(Rotary.input("sin", config.rotary(layer)));
        return neighbours ? rotateNeighbours(ops, x, cos, sin) : ops.rope(x, cos, sin);
    }

    /** Attends {@code [tokens, heads, dim]} queries to the tokens so far, and returns the {@link #needed} rows. */
    final Tensor attend(Graph.Scope ops, int layer, Tensor q, Tensor k, Tensor v) {
        int window = config.windows().get(layer);
        Tensor attended = attend(ops, layer, window >= config.positions() ? 0 : window, q, k, v);
        return needed(layer, attended.reshape(q.shape(0), q.shape(1) * q.shape(2)));
    }

    abstract Tensor attend(Graph.Scope ops, int layer, int window, Tensor q, Tensor k, Tensor v);

    /** Returns the rows that matter after a layer's attention: after the last layer's, only each sequence's last. */
    final Tensor needed(int layer, Tensor rows) {
        return layer < config.layers() - 1 ? rows : rows.slice(0, rows.shape(0) - sequences(), rows.shape(0));
    }

    /** Returns the number of sequences. If there are several, each has one token. */
    abstract long sequences();

    abstract Tensor rotateNeighbours(Graph.Scope ops, Tensor x, Tensor cos, Tensor sin);

    /** A step of sequences whose keys and values are cached. */
    static final class Cached extends Pass {
        private final PagePool pool;

        Cached(Graph.Scope graph, Config config, boolean neighbours, PagePool pool) {
            super(graph, config, neighbours);
            this.pool = pool;
        }

        @Override
        Tensor positions() {
            return graph.input("positions");
        }

        @Override
        long sequences() {
            return graph.input("table").shape(0);
        }

        @Override
        Tensor rotateNeighbours(Graph.Scope ops, Tensor x, Tensor cos, Tensor sin) {
            return Rope.neighbours((OpLibrary) ops, x, cos, sin);
        }

        @Override
        Tensor attend(Graph.Scope ops, int layer, int window, Tensor q, Tensor k, Tensor v) {
            Tensor positions = positions().reshape(sequences(), q.shape(0) / sequences());
            CachedAttention.Step step = new CachedAttention.Step(graph.input("table"), positions, graph.input("slots"));
            CachedAttention.Sight sight = new CachedAttention.Sight(config.scale(), window);
            return pool.layout().attend((OpLibrary) ops, pool.memory(), layer, step, sight, q, k, v);
        }
    }

    /** A whole text at once, in the public ops alone. */
    static final class Whole extends Pass {
        private final Tensor positions;

        Whole(Graph.Scope graph, Config config, boolean neighbours) {
            super(graph, config, neighbours);
            int tokens = Math.toIntExact(ids().shape(0));
            this.positions = Tensor.copyOf(IntStream.range(0, tokens).toArray(), tokens);
        }

        @Override
        Tensor positions() {
            return positions;
        }

        @Override
        long sequences() {
            return 1;
        }

        @Override
        Tensor rotateNeighbours(Graph.Scope ops, Tensor x, Tensor cos, Tensor sin) {
            Tensor halves = x.reshape(x.shape(0), x.shape(1), x.shape(2) / 2, 2).transpose(2, 3);
            return ops.rope(ops.convert(halves, ElementType.F32).reshape(x.shape()), cos, sin);
        }

        @Override
        Tensor attend(Graph.Scope ops, int layer, int window, Tensor q, Tensor k, Tensor v) {
            Attention options = Attention.plain().withCausal(true).withScale(config.scale());
            if (window > 0 && window < q.shape(0)) {
                Tensor distance = ops.subtract(positions.reshape(q.shape(0), 1), positions);
                options = options.withMask(ops.maximum(ops.subtract(scalar(window), distance), scalar(0)));
            }
            Tensor attended = ops.attention(byHead(q), byHead(k), byHead(v), options);
            return ops.convert(attended.transpose(1, 2), ElementType.F32);
        }

        private static Tensor scalar(int value) {
            return Tensor.copyOf(new int[] {value}, 1);
        }

        private static Tensor byHead(Tensor x) {
            return x.reshape(1, x.shape(0), x.shape(1), x.shape(2)).transpose(1, 2);
        }
    }
}
