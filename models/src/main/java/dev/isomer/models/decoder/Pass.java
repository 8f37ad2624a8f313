package dev.isomer.models.decoder;

import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Recording;
import dev.isomer.tensor.ops.PagedCache;

/** What an architecture sees of one step: its tokens, their positions, and the cache. */
record Pass(Recording ops, PagePool pool, PagedCache.Step step, Tensor ids, Tensor cos, Tensor sin) {
    /** Rotates {@code [tokens, heads, dim]} by the tokens' positions. */
    Tensor rotate(Tensor x) {
        return ops.rope(x, cos, sin);
    }

    /** Caches the step's keys and values, and returns its queries' attention as {@code [tokens, heads × dim]}. */
    Tensor attend(int layer, Tensor q, Tensor k, Tensor v) {
        return pool.layout()
                .attend(ops, pool.memory(), layer, step, q, k, v)
                .reshape(q.shape(0), q.shape(1) * q.shape(2));
    }

    /** Returns the rows that matter after a layer's attention: past the last layer's, only the last token's. */
    Tensor needed(int layer, Tensor rows) {
        return layer == pool.layout().layers() - 1 ? rows.slice(0, rows.shape(0) - 1, rows.shape(0)) : rows;
    }
}
