package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Vocabulary;
import dev.isomer.tensor.ops.PagedCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** One sequence in the last layer of a cache. Its pages lie in reverse order, end at a guard page, and start as NaNs. */
public final class PagedSequence {
    private static final int LAYERS = 2;

    private final PagedCache cache;
    private final int pages;
    private final MemorySegment pool;
    private int length;

    public PagedSequence(ElementType type, int tokens, int kvHeads, int dim) {
        cache = new PagedCache(type, LAYERS, kvHeads, dim);
        pages = Math.ceilDiv(tokens, PagedCache.PAGE);
        pool = Guarded.endingAtGuard(Arena.ofAuto(), pages * cache.pageBytes()).fill((byte) -1);
    }

    /** Appends the next {@code count} of the whole sequence's keys and values, with no query heads to attend to them. */
    public void write(Context context, int count, Tensor keys, Tensor values) {
        attend(context, Tensor.zeros(ElementType.F32, count, 0, cache.dim()), keys, values);
    }

    /** Appends as many of the whole sequence's keys and values as there are queries, and attends to all so far. */
    public Tensor attend(Ops ops, Tensor queries, Tensor keys, Tensor values) {
        return attend(ops, queries, keys, values, 0);
    }

    /** Does so through a sliding window. */
    public Tensor attend(Ops ops, Tensor queries, Tensor keys, Tensor values, int window) {
        int start = length;
        length += (int) queries.shape(0);
        PagedCache.Step step = new PagedCache.Step(
                row(ints(0, Math.ceilDiv(length, PagedCache.PAGE), this::page)),
                row(ints(start, length, token -> token)),
                ints(
                        start,
                        length,
                        token -> page(token / PagedCache.PAGE) * PagedCache.PAGE + token % PagedCache.PAGE));
        return cache.attend(
                (Vocabulary) ops,
                pool,
                LAYERS - 1,
                step,
                new PagedCache.Sight((float) (1 / Math.sqrt(cache.dim())), window),
                queries,
                keys.slice(0, start, length),
                values.slice(0, start, length));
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
