package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.engine.View;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Checks attention's operands, and views them as its algorithm has them. */
public final class AttentionCalls {
    private AttentionCalls() {}

    /** Splits the heads of {@code [batch, heads, a, b]} into KV heads and their groups. */
    private static View grouped(View view, long kvHeads, long group) {
        return view.restrided(
                new long[] {view.shape(0), kvHeads, group, view.shape(2), view.shape(3)},
                new long[] {view.stride(0), group * view.stride(1), view.stride(1), view.stride(2), view.stride(3)});
    }

    private static float defaultScale(long dim) {
        return (float) (1 / Math.sqrt((double) Math.max(1, dim)));
    }

    public static Call dense(Site site, View q, View k, View v, Attention options) {
        Shapes.requireFloats("attention", q, k, v);
        boolean fit = q.rank() == 4
                && k.rank() == 4
                && v.rank() == 4
                && Arrays.equals(Shapes.leading(k, 1), Shapes.leading(v, 1))
                && q.shape(0) == k.shape(0)
                && q.shape(3) == k.shape(3)
                && (k.shape(1) == 0 ? q.shape(1) == 0 : q.shape(1) % k.shape(1) == 0);
        if (!fit) {
            throw invalid(
                    "attention takes queries [batch, heads, queries, dim], keys [batch, kvHeads, keys, dim] and values"
                            + " [batch, kvHeads, keys, valueDim], where kvHeads divides heads, but got " + q + ", " + k
                            + " and " + v);
        }
        long kvHeads = k.shape(1);
        long group = q.shape(1) / Math.max(1, kvHeads);
        Map<String, View> operands = new HashMap<>(Map.of("k", k, "v", v));
        Layout mask = null;
        if (options.mask().orElse(null) instanceof View given) {
            long[] pairs = Shapes.append(Shapes.leading(q, 1), k.shape(2));
            if (!Arrays.equals(Shapes.broadcast(pairs, given.shape()), pairs)) {
                throw invalid(
                        "attention needs a mask that broadcasts to " + Arrays.toString(pairs) + ", but got " + given);
            }
            View view = grouped(given.broadcastTo(pairs), kvHeads, group);
            operands.put("mask", view);
            mask = Layout.of(view);
        }
        View result = site.result(ElementType.F32, Shapes.append(Shapes.leading(q, 1), v.shape(3)), false);
        View x = grouped(q, kvHeads, group);
        View y = grouped(result, kvHeads, group);
        operands.putAll(Map.of("x", x, "y", y));
        Recipe recipe = new AttentionRecipe(
                Layout.of(x, 1),
                Layout.of(k, 1),
                Layout.of(v, 1),
                mask,
                Layout.of(y, 1),
                group,
                q.shape(3),
                v.shape(3),
                options.causal(),
                false);
        return new Call(recipe, operands, Map.of("scale", options.scale().orElse(defaultScale(q.shape(3)))), result);
    }

    /**
     * Attends {@code q [tokens, heads, dim]} to one sequence in a paged cache, and gives the same shape.
     *
     * @param table the sequence's pages, up to the one that holds the last token
     * @param positions each token's position in the sequence; they are consecutive
     */
    static Call paged(Site site, View q, View k, View v, View table, View positions) {
        long kvHeads = k.shape(2);
        long group = q.shape(1) / kvHeads;
        long dim = q.shape(2);
        View result = site.result(ElementType.F32, q.shape(), false);
        View x = grouped(q.reshape(1, q.shape(0), q.shape(1), dim).transpose(1, 2), kvHeads, group);
        View y = grouped(result.reshape(1, q.shape(0), q.shape(1), dim).transpose(1, 2), kvHeads, group);
        Recipe recipe = new AttentionRecipe(
                Layout.exactly(x),
                Layout.exactly(k),
                Layout.exactly(v),
                null,
                Layout.exactly(y),
                group,
                dim,
                dim,
                true,
                true);
        Map<String, View> operands = Map.of("x", x, "k", k, "v", v, "table", table, "positions", positions, "y", y);
        return new Call(recipe, operands, Map.of("scale", defaultScale(dim)), result);
    }
}
