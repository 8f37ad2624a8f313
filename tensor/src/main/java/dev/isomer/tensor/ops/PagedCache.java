package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.engine.Vocabulary;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/**
 * The layout of a pool of KV pages, and the ops on it.
 *
 * <p>A page holds {@value #PAGE} tokens of every layer, so memory is touched only as pages come into use. Within it a
 * head's keys are a panel {@code [dim, slot]}, as scores run across keys, and its values are {@code [slot, dim]}.
 */
public record PagedCache(ElementType type, int layers, int heads, int dim) {
    public static final int PAGE = 64;

    /**
     * Where a step's tokens belong, as integer tensors. Each of its sequences brings the same number of tokens.
     *
     * @param table {@code [sequences, pages]}, up to the page of the longest one's last token; a shorter one's row ends in any pages
     * @param positions {@code [sequences, tokens]}: each token's position in its sequence; they are consecutive
     * @param slots {@code [sequences × tokens]}: each token's page times {@link #PAGE}, plus its place in the page
     */
    public record Step(Tensor table, Tensor positions, Tensor slots) {}

    /**
     * How a layer's queries see the keys.
     *
     * @param scale what multiplies the scores
     * @param window the most keys that a query sees, its own included; 0 for all
     */
    public record Sight(float scale, int window) {}

    private long headElements() {
        return (long) PAGE * dim;
    }

    public long pageBytes() {
        return 2L * layers * heads * headElements() * type.bytes();
    }

    /** Returns one layer's keys or values as {@code [page, slot, head, dim]}. */
    private View part(MemorySegment pool, int layer, boolean keys) {
        long start = (2L * layer + (keys ? 0 : 1)) * heads * headElements() * type.bytes();
        long[] shape = {pool.byteSize() / pageBytes(), PAGE, heads, dim};
        long[] strides = {pageBytes() / type.bytes(), keys ? 1 : dim, headElements(), keys ? PAGE : 1};
        return Views.over(pool.asSlice(Math.min(start, pool.byteSize())), type, shape, strides);
    }

    /**
     * Writes a step's keys and values, {@code [tokens, heads, dim]}, and attends its queries to their sequences. The
     * step reads its own keys and values back at the cache's precision, so it does not matter where a step begins.
     */
    public Tensor attend(
            Vocabulary ops, MemorySegment pool, int layer, Step step, Sight sight, Tensor q, Tensor k, Tensor v) {
        View keys = part(pool, layer, true);
        View values = part(pool, layer, false);
        ops.intermediates().submit(use("cacheWrite", k), write((View) k, keys, step));
        ops.intermediates().submit(use("cacheWrite", v), write((View) v, values, step));
        Call call = AttentionCalls.paged(ops, (View) q, keys, values, step, sight);
        return ops.submit(use("attention", q), call);
    }

    private static Use use(String op, Tensor x) {
        return Use.of(op, x).with(Use.FOREIGN, "an op on the paged KV cache");
    }

    private Call write(View x, View pages, Step step) {
        Write recipe = new Write(Layout.of(x, 1), Layout.exactly(pages), dim);
        return new Call(recipe, Map.of("x", x, "slots", (View) step.slots(), "y", pages), Map.of(), pages);
    }

    private record Write(Layout x, Layout pages, long dim) implements Recipe {
        @Override
        public Algorithm algorithm() {
            Axis t = Axis.dynamic("t");
            Axis h = Axis.dynamic("h");
            Axis d = Axis.of("d", dim);
            Stage y = Stage.of(
                            "y",
                            List.of(t, h, d),
                            x.input("x", List.of(t, h, d)).at(t, h, d))
                    .storedAs(pages.type())
                    .scattered(t, Input.i32("slots", t), Axis.dynamic("pages"), PAGE);
            return Algorithm.of("cacheWrite", y.strided(pages.strideArray()));
        }
    }
}
