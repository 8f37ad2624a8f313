package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One layer's grouped-query attention with rotary positions. Each query and key may be normed before it is rotated. */
final class SelfAttention {
    static final List<String> PROJECTIONS = List.of("attn_q", "attn_k", "attn_v", "attn_output");

    private final Config config;
    private final int layer;
    private final Projection query;
    private final Projection key;
    private final Projection value;
    private final Projection output;
    private final @Nullable Tensor queryNorm;
    private final @Nullable Tensor keyNorm;

    /** Takes the {@code weights} of this layer. */
    SelfAttention(Config config, Parameters weights, int layer, boolean normsHeads) {
        this.config = config;
        this.layer = layer;
        Config.Heads heads = config.heads();
        List<Projection> qkv = weights.projections(
                config.hidden(),
                new Matrix("attn_q", heads.queryWidth()),
                new Matrix("attn_k", heads.keyWidth()),
                new Matrix("attn_v", heads.keyWidth()));
        query = qkv.get(0);
        key = qkv.get(1);
        value = qkv.get(2);
        output = weights.projection("attn_output", config.hidden(), heads.queryWidth());
        queryNorm = normsHeads ? weights.gain("attn_q_norm", heads.dim()) : null;
        keyNorm = normsHeads ? weights.gain("attn_k_norm", heads.dim()) : null;
    }

    /** Returns a row for each token that is {@link Pass#needed}. */
    Tensor apply(Graph.Scope ops, Pass pass, Tensor x) {
        // With the products first, none of them waits for memory that a rotation has yet to read.
        Tensor q = query.apply(ops, x);
        Tensor k = key.apply(ops, x);
        Tensor v = heads(ops, value.apply(ops, x), null);
        q = pass.rotate(ops, layer, heads(ops, q, queryNorm));
        k = pass.rotate(ops, layer, heads(ops, k, keyNorm));
        return output.apply(ops, pass.attend(ops, layer, q, k, v));
    }

    private Tensor heads(Graph.Scope ops, Tensor rows, @Nullable Tensor norm) {
        Tensor heads = config.heads().split(rows);
        return norm == null ? heads : ops.rmsNorm(heads, norm, config.epsilon());
    }
}
