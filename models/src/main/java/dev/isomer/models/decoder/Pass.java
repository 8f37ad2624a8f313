package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Vocabulary;
import dev.isomer.tensor.ops.PagedCache;

/** What an architecture sees of one step: its tokens, their positions, and the keys and values before them. */
sealed interface Pass {
    /** Returns the step's token ids. */
    Tensor ids();

    /** Returns the cosines of the tokens' rotary angles, {@code [tokens, 1, dim / 2]}. */
    Tensor cos();

    Tensor sin();

    /** Returns the attention of {@code [tokens, heads, dim]} queries to all tokens so far, in the same shape. */
    Tensor attend(Graph.Scope ops, int layer, Tensor q, Tensor k, Tensor v);

    /** A step of a sequence whose keys and values are cached. */
    record Cached(Tensor ids, Tensor cos, Tensor sin, PagePool pool, PagedCache.Step step) implements Pass {
        @Override
        public Tensor attend(Graph.Scope ops, int layer, Tensor q, Tensor k, Tensor v) {
            return pool.layout().attend((Vocabulary) ops, pool.memory(), layer, step, q, k, v);
        }
    }

    /** A whole text at once, in the public ops alone. */
    record Whole(Tensor ids, Tensor cos, Tensor sin) implements Pass {
        @Override
        public Tensor attend(Graph.Scope ops, int layer, Tensor q, Tensor k, Tensor v) {
            Tensor attended = ops.attention(
                    byHead(q), byHead(k), byHead(v), Attention.plain().withCausal(true));
            return ops.convert(attended.transpose(1, 2), ElementType.F32).reshape(q.shape());
        }

        private static Tensor byHead(Tensor x) {
            return x.reshape(1, x.shape(0), x.shape(1), x.shape(2)).transpose(1, 2);
        }
    }
}
