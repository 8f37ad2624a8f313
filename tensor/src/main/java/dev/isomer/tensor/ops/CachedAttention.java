package dev.isomer.tensor.ops;

import static dev.isomer.tensor.KvCache.PAGE;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes a step's keys and values to a {@link KvCache}, and attends its queries to their sequences. It reads its own keys and
 * values back at the cache's precision, so it does not matter where a step begins. Its inputs are the queries, the keys and the
 * values, and then the cache's tensors.
 *
 * <p>Within a page a head's keys are a panel {@code [dim, slot]}, as scores run across keys, and its values are {@code [slot, dim]}.
 *
 * @param rotation what it first applies to the queries and the keys, if anything. The cosines and sines are then its last inputs
 */
public record CachedAttention(
        @Nullable Float scale, int window, @Nullable Rope rotation) implements TensorOp.Single {
    /** The order of every sum over keys repeats after so many, so whole periods of hidden keys can be left out. */
    private static final int PERIOD = 4096;

    private static final int PAGES = 3;
    private static final int TABLE = 4;
    private static final int POSITIONS = 5;
    private static final int SLOTS = 6;
    private static final int ANGLES = 7;

    public CachedAttention rotating(Rope rope) {
        return new CachedAttention(scale, window, rope);
    }

    @Override
    public String name() {
        return "attention";
    }

    @Override
    public String attributes() {
        return "cached" + (scale == null ? "" : " scale " + scale) + (window == 0 ? "" : " window " + window)
                + (rotation == null ? "" : " with rope");
    }

    @Override
    public List<Integer> writes() {
        return List.of(PAGES);
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType q = inputs.get(0);
        TensorType k = inputs.get(1);
        TensorType pages = inputs.get(PAGES);
        TensorType table = inputs.get(TABLE);
        ShapeRules.requireFloats("attention", q, k, inputs.get(2), pages);
        boolean fit = q.rank() == 3
                && k.rank() == 3
                && Shapes.equal(k.shape(), inputs.get(2).shape())
                && q.dim(0).isEqualTo(k.dim(0))
                && q.dim(2).isEqualTo(k.dim(2))
                && k.dim(1).value() > 0
                && q.dim(1).value() % k.dim(1).value() == 0;
        if (!fit) {
            throw invalid(
                    "attention with a cache takes queries [tokens, heads, dim], and keys and values [tokens, kvHeads, dim],"
                            + " where kvHeads divides heads, but got " + q + ", " + k + " and " + inputs.get(2));
        }
        Size row = k.dim(1).times(k.dim(2)).times(2 * PAGE);
        if (pages.rank() != 2 || !pages.dim(1).isEqualTo(row)) {
            throw invalid("a cache of " + k + " needs pages [pages, " + row.example() + "], but got " + pages);
        }
        for (TensorType each : inputs.subList(POSITIONS, ANGLES)) {
            if (each.element() != ElementType.I32 || !Shapes.equal(each.shape(), new Size[] {q.dim(0)})) {
                throw invalid("a cache needs I32 positions and slots for each token of " + q + ", but got " + each);
            }
        }
        if (table.element() != ElementType.I32
                || table.rank() != 2
                || !q.dim(0).div(table.dim(0)).times(table.dim(0)).isEqualTo(q.dim(0))) {
            throw invalid("a cache needs an I32 table [sequences, pages] whose sequences share the tokens of " + q
                    + " equally, but got " + table);
        }
        return q.as(ElementType.F32);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View keys = part(inputs.get(PAGES), inputs.get(1), true);
        View values = part(inputs.get(PAGES), inputs.get(1), false);
        View slots = site.dense(inputs.get(SLOTS));
        View queries = inputs.getFirst();
        if (rotation == null) {
            site.intermediates().submit(CacheWrites.write(inputs.get(1), keys, slots));
            site.intermediates().submit(CacheWrites.write(inputs.get(2), values, slots));
        } else {
            List<View> angles = inputs.subList(ANGLES, inputs.size());
            queries = site.intermediates()
                    .submit(CacheWrites.rotating(
                            site, rotation, inputs.subList(0, PAGES), List.of(keys, values), slots, angles));
        }
        View table = site.dense(inputs.get(TABLE));
        Size[] bySequence = {table.dim(0), result.dim(0).div(table.dim(0))};
        View positions = site.dense(inputs.get(POSITIONS)).reshape(bySequence);
        long group = result.dim(1).value() / keys.shape(2);
        long dim = keys.shape(3);
        View output = site.result(result, false);
        View x = DenseAttention.grouped(byHead(queries, bySequence), keys.dim(2), group);
        View y = DenseAttention.grouped(byHead(output, bySequence), keys.dim(2), group);
        KernelSpec spec = new AttentionSpec(
                Layout.exactly(x),
                Layout.exactly(keys),
                Layout.exactly(values),
                null,
                Layout.exactly(y),
                group,
                dim,
                dim,
                true,
                false,
                true,
                window);
        Size skipped = unseenKeys(table, bySequence[1]);
        View seen = table.slice(1, skipped.div(PAGE), table.dim(1));
        Map<String, View> operands =
                Map.of("x", x, "k", keys, "v", values, "table", seen, "positions", positions, "y", y);
        KernelCall call = KernelCall.of(spec, operands, Map.of("scale", DenseAttention.scale(scale, dim)), output);
        return site.submit(window > 0 ? call.with(Map.of("skipped", skipped)) : call);
    }

    /** Returns {@code [tokens, heads, dim]} as {@code [sequences, heads, tokens of each, dim]}. */
    private static View byHead(View x, Size[] bySequence) {
        return x.restrided(
                new Size[] {bySequence[0], x.dim(1), bySequence[1], x.dim(2)},
                new Size[] {x.step(0).times(bySequence[1]), x.step(1), x.step(0), x.step(2)});
    }

    /** Returns how many keys, in whole periods, the sizes alone show to lie before every query's window. */
    private Size unseenKeys(View table, Size tokens) {
        if (window == 0 || !table.dim(0).isAtMost(Size.ONE)) {
            return Size.ZERO;
        }
        Size earliestQuery = table.dim(1).plus(-1).times(PAGE).plus(1).minus(tokens);
        return earliestQuery.plus(1 - window).max(Size.ZERO).div(PERIOD).times(PERIOD);
    }

    /** Returns the keys or the values as {@code [page, slot, head, dim]}. */
    private static View part(View pages, View step, boolean keys) {
        if (!pages.step(1).is(1)) {
            throw invalid("each page of a cache must be a row with no gaps");
        }
        long dim = step.shape(2);
        long half = step.shape(1) * PAGE * dim;
        Size[] within = Shapes.of(keys ? 1 : dim, PAGE * dim, keys ? PAGE : 1);
        return pages.slice(1, keys ? 0 : half, keys ? half : 2 * half)
                .restrided(
                        Shapes.append(new Size[] {pages.dim(0)}, Shapes.of(PAGE, step.shape(1), dim)),
                        Shapes.append(new Size[] {pages.step(0)}, within));
    }
}
