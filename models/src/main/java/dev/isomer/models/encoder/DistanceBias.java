package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;

/** MPNet's relative positions: each head adds to a score what it has learned for the distance from query to key. */
final class DistanceBias {
    private static final int BUCKETS = 32;
    private static final int EXACT = BUCKETS / 4;

    /** The bias of every pair is kept, so its memory grows with the square of this. */
    private static final int MOST_TOKENS = 2048;

    private final Tensor table;
    private final Tensor buckets;

    DistanceBias(Parameters weights, int heads, int tokens) {
        if (tokens > MOST_TOKENS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "MPNet is supported up to " + MOST_TOKENS + " tokens, not " + tokens
                            + ". Set a lower limit on tokens.");
        }
        table = weights.table("attn_rel_b", BUCKETS, heads);
        int[] pairs = new int[tokens * tokens];
        Arrays.setAll(pairs, pair -> bucket(pair % tokens - pair / tokens));
        buckets = Tensor.copyOf(pairs, tokens, tokens);
    }

    /** Each direction has half the buckets: one for each small distance, and then two for each doubling. */
    private static int bucket(int ahead) {
        int distance = Math.abs(ahead);
        int halfDoublings = Integer.SIZE - 1 - Integer.numberOfLeadingZeros(distance * distance / (EXACT * EXACT));
        return (ahead > 0 ? BUCKETS / 2 : 0)
                + (distance < EXACT ? distance : Math.min(EXACT + halfDoublings, BUCKETS / 2 - 1));
    }

    /** Returns {@code [heads, tokens, tokens]}: a corner of a constant, which a program computes once for all sizes. */
    Tensor among(Ops ops, Dim tokens) {
        Tensor all = ops.convert(ops.embedding(table, buckets).transpose(1, 2).transpose(0, 1), ElementType.F32);
        return all.slice(1, Dim.of(0), tokens).slice(2, Dim.of(0), tokens);
    }
}
