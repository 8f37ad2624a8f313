package dev.isomer.tensor.ops;

import static dev.isomer.tensor.KvCache.PAGE;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Attends queries to what a {@link KvCache} holds. Its inputs are the queries, the pages, the table, the positions, and the sinks if
 * it has them.
 *
 * <p>Within a page a head's keys are a panel {@code [dim, slot]}, as scores run across keys, and its values are {@code [slot, dim]}.
 */
public record PagedAttention(@Nullable Float scale, int window, boolean withSinks) implements TensorOp.Single {
    private static final int PAGES = 1;
    private static final int TABLE = 2;
    private static final int POSITIONS = 3;
    private static final int SINKS = 4;

    static PagedAttention of(KvCache cache) {
        return new PagedAttention(
                cache.scale().orElse(null), cache.window(), cache.sinks().isPresent());
    }

    static List<Tensor> inputs(Tensor queries, KvCache cache) {
        if (cache.tensors().isEmpty()) {
            throw invalid("attention needs keys and values where its cache keeps nothing");
        }
        List<Tensor> inputs = new ArrayList<>(List.of(queries));
        inputs.addAll(cache.tensors().subList(0, POSITIONS));
        cache.sinks().ifPresent(inputs::add);
        return inputs;
    }

    @Override
    public String name() {
        return "attention";
    }

    @Override
    public String attributes() {
        return "cached" + (scale == null ? "" : " scale " + scale) + (window == 0 ? "" : " window " + window);
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType q = inputs.getFirst();
        TensorType pages = inputs.get(PAGES);
        TensorType table = inputs.get(TABLE);
        ShapeRules.requireFloats("attention", q, pages);
        long head = q.rank() == 3 && pages.rank() == 2 ? 2L * PAGE * q.dim(2).value() : 0;
        long row = head == 0 ? 0 : pages.dim(1).value();
        if (row == 0 || row % head != 0 || q.dim(1).value() % (row / head) != 0) {
            throw invalid("attention over a cache takes queries [tokens, heads, dim] and pages [pages, 2 × kvHeads × "
                    + PAGE + " × dim], where kvHeads divides heads, but got " + q + " and " + pages);
        }
        checkForEachToken(q, inputs.get(POSITIONS));
        if (table.element() != ElementType.I32
                || table.rank() != 2
                || !q.dim(0).div(table.dim(0)).times(table.dim(0)).isEqualTo(q.dim(0))) {
            throw invalid("a cache needs an I32 table [sequences, pages] whose sequences share the tokens of " + q
                    + " equally, but got " + table);
        }
        if (withSinks) {
            DenseAttention.checkSinks(inputs.get(SINKS), q.dim(1));
        }
        return q.as(ElementType.F32);
    }

    static void checkForEachToken(TensorType queries, TensorType numbers) {
        if (numbers.element() != ElementType.I32 || !Shapes.equal(numbers.shape(), new Size[] {queries.dim(0)})) {
            throw invalid(
                    "a cache needs I32 positions and slots for each token of " + queries + ", but got " + numbers);
        }
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        long dim = result.dim(2).value();
        View keys = part(inputs.get(PAGES), dim, true);
        View values = part(inputs.get(PAGES), dim, false);
        View table = site.dense(inputs.get(TABLE));
        Size[] bySequence = {table.dim(0), result.dim(0).div(table.dim(0))};
        View positions = site.dense(inputs.get(POSITIONS)).reshape(bySequence);
        long group = result.dim(1).value() / keys.shape(2);
        View output = site.result(result, false);
        View x = DenseAttention.grouped(byHead(inputs.getFirst(), bySequence), keys.dim(2), group);
        View y = DenseAttention.grouped(byHead(output, bySequence), keys.dim(2), group);
        Map<String, View> operands =
                new HashMap<>(Map.of("x", x, "k", keys, "v", values, "table", table, "positions", positions, "y", y));
        View sinks = withSinks ? DenseAttention.groupedSinks(inputs.get(SINKS), keys.dim(2), group) : null;
        if (sinks != null) {
            operands.put("sinks", sinks);
        }
        KernelSpec spec = new AttentionSpec(
                Layout.exactly(x),
                Layout.exactly(keys),
                Layout.exactly(values),
                null,
                sinks == null ? null : Layout.of(sinks),
                Layout.exactly(y),
                keys.shape(2),
                group,
                dim,
                dim,
                true,
                false,
                true,
                window);
        return site.submit(KernelCall.of(spec, operands, Map.of("scale", DenseAttention.scale(scale, dim)), output));
    }

    /** Returns {@code [tokens, heads, dim]} as {@code [sequences, heads, tokens of each, dim]}. */
    private static View byHead(View x, Size[] bySequence) {
        return x.restrided(
                new Size[] {bySequence[0], x.dim(1), bySequence[1], x.dim(2)},
                new Size[] {x.step(0).times(bySequence[1]), x.step(1), x.step(0), x.step(2)});
    }

    /** Returns the keys or the values as {@code [page, slot, head, dim]}. */
    static View part(View pages, long dim, boolean keys) {
        if (!pages.step(1).is(1)) {
            throw invalid("each page of a cache must be a row with no gaps");
        }
        long half = pages.shape(1) / 2;
        Size[] within = Shapes.of(keys ? 1 : dim, PAGE * dim, keys ? PAGE : 1);
        return pages.slice(1, keys ? 0 : half, keys ? half : 2 * half)
                .restrided(
                        Shapes.append(new Size[] {pages.dim(0)}, Shapes.of(PAGE, half / (PAGE * dim), dim)),
                        Shapes.append(new Size[] {pages.step(0)}, within));
    }
}
