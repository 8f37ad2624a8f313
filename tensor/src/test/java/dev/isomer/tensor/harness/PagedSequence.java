package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** One sequence in the last layer of a cache. Its pages lie in reverse order, end at a guard page, and start as NaNs. */
public final class PagedSequence {
    private static final int LAYERS = 2;

    private final int dim;
    private final int pages;
    private final Tensor layer;
    private int length;

    public PagedSequence(ElementType type, int tokens, int kvHeads, int dim) {
        this.dim = dim;
        long row = 2L * kvHeads * KvCache.PAGE * dim;
        pages = Math.ceilDiv(tokens, KvCache.PAGE);
        MemorySegment pool = Guarded.endingAtGuard(Arena.ofAuto(), row * pages * LAYERS * type.bytes())
                .fill((byte) -1);
        layer = Tensor.wrap(pool, type, pages, LAYERS * row).slice(1, (LAYERS - 1) * row, LAYERS * row);
    }

    /** Appends the next {@code count} of the whole sequence's keys and values, with no query heads to attend to them. */
    public void write(Context context, int count, Tensor keys, Tensor values) {
        attend(context, Tensor.zeros(ElementType.F32, count, 0, dim), keys, values);
    }

    /** Appends as many of the whole sequence's keys and values as there are queries, and attends to all so far. */
    public Tensor attend(Ops ops, Tensor queries, Tensor keys, Tensor values) {
        return attend(ops, queries, keys, values, 0);
    }

    /** Does so through a sliding window. */
    public Tensor attend(Ops ops, Tensor queries, Tensor keys, Tensor values, int window) {
        int start = length;
        length += (int) queries.shape(0);
        KvCache cache = KvCache.of(
                layer,
                row(ints(0, Math.ceilDiv(length, KvCache.PAGE), this::page)),
                ints(start, length, token -> token),
                ints(start, length, token -> page(token / KvCache.PAGE) * KvCache.PAGE + token % KvCache.PAGE));
        return ops.attention(
                queries, keys.slice(0, start, length), values.slice(0, start, length), cache.withWindow(window));
    }

    private static Tensor row(Tensor vector) {
        return vector.reshape(1, vector.shape(0));
    }

    private int page(int number) {
        return pages - 1 - number;
    }

    private static Tensor ints(int from, int to, IntUnaryOperator each) {
        return Tensor.copyOf(IntStream.range(from, to).map(each).toArray(), to - from);
    }
}
