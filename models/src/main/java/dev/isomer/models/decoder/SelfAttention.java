package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One layer's grouped-query attention with rotary positions.
 *
 * @param inputs the projections to queries, keys and values. There is only the first in a layer that shares another's keys and values,
 *     and no third where the second gives both
 * @param norms the gains that norm each query, each key and each value, as far as the list goes
 * @param queries what changes the queries once they are rotated
 */
record SelfAttention(
        Config config,
        int layer,
        List<Projection> inputs,
        List<Tensor> norms,
        Projection output,
        Sublayer queries,
        @Nullable Tensor sinks)
        implements Sublayer {
    static final List<String> PROJECTIONS = List.of("attn_q", "attn_k", "attn_v", "attn_output");

    /** Takes the {@code weights} of this layer. */
    static SelfAttention plain(Config config, Parameters weights, int layer) {
        return of(config, weights, layer, 3, List.of());
    }

    /** The same, where each query and key is normed before it is rotated. */
    static SelfAttention normingHeads(Config config, Parameters weights, int layer) {
        int dim = config.kv(layer).heads().dim();
        return of(
                config, weights, layer, 3, List.of(weights.gain("attn_q_norm", dim), weights.gain("attn_k_norm", dim)));
    }

    /** The same, where each value is normed too, with no gain, and the layer may share another's keys and values. */
    static SelfAttention normingValuesToo(Config config, Parameters weights, int layer, boolean keysAreValues) {
        int dim = config.kv(layer).heads().dim();
        Tensor queryNorm = weights.gain("attn_q_norm", dim);
        if (config.source(layer) != layer) {
            // Published checkpoints hold them all the same.
            List.of("attn_k.weight", "attn_k.bias", "attn_k_norm.weight", "attn_v.weight", "attn_v.bias")
                    .forEach(weights::ignore);
            return of(config, weights, layer, 1, List.of(queryNorm));
        }
        float[] ones = new float[dim];
        Arrays.fill(ones, 1);
        List<Tensor> norms = List.of(queryNorm, weights.gain("attn_k_norm", dim), Tensor.copyOf(ones, dim));
        return of(config, weights, layer, keysAreValues ? 2 : 3, norms);
    }

    private static SelfAttention of(Config config, Parameters weights, int layer, int count, List<Tensor> norms) {
        Config.Heads heads = config.kv(layer).heads();
        Matrix[] separate = {
            new Matrix("attn_q", heads.queryWidth()),
            new Matrix("attn_k", heads.keyWidth()),
            new Matrix("attn_v", heads.keyWidth())
        };
        List<Projection> inputs = count == separate.length && weights.has("attn_qkv.weight")
                ? weights.split("attn_qkv", config.hidden(), heads.queryWidth(), heads.keyWidth(), heads.keyWidth())
                : weights.projections(config.hidden(), Arrays.copyOf(separate, count));
        Projection output = weights.projection("attn_output", config.hidden(), heads.queryWidth());
        return new SelfAttention(config, layer, inputs, norms, output, (_, _, q) -> q, null);
    }

    /** Changes {@code [tokens, heads, dim]} queries once they are rotated. */
    SelfAttention withQueries(Sublayer change) {
        return new SelfAttention(config, layer, inputs, norms, output, change, sinks);
    }

    /** Gives each head of queries a score that takes its share of the softmax and has no value. */
    SelfAttention withSinks(Tensor scores) {
        return new SelfAttention(config, layer, inputs, norms, output, queries, scores);
    }

    @Override
    public Tensor apply(Graph.Scope ops, Pass pass, Tensor x) {
        // With the products first, none of them waits for memory that a rotation has yet to read.
        List<Tensor> rows = inputs.stream().map(input -> input.apply(ops, x)).toList();
        Tensor q = queries.apply(ops, pass, pass.rotate(ops, layer, heads(ops, rows.getFirst(), 0)));
        if (rows.size() == 1) {
            return output.apply(ops, pass.attendShared(ops, layer, q));
        }
        Tensor k = pass.rotate(ops, layer, heads(ops, rows.get(1), 1));
        return output.apply(ops, pass.attend(ops, layer, q, k, heads(ops, rows.getLast(), 2), sinks));
    }

    private Tensor heads(Graph.Scope ops, Tensor rows, int norm) {
        Tensor heads = config.kv(layer).heads().split(rows);
        return norm < norms.size() ? ops.rmsNorm(heads, norms.get(norm), config.epsilon()) : heads;
    }
}
