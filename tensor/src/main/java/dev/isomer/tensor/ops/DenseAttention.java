package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Attention on tensors. After the queries, the keys and the values come the mask, the sinks and the lengths, if it has them.
 *
 * @param scale what multiplies the scores, or null for 1/√dim
 */
public record DenseAttention(@Nullable Float scale, boolean causal, boolean masked, boolean withSinks, boolean ragged)
        implements TensorOp.Single, Translatable {
    /** Splits the heads of {@code [batch, heads, a, b]} into KV heads and their groups. */
    static View grouped(View view, Size kvHeads, long group) {
        return view.restrided(
                new Size[] {view.dim(0), kvHeads, Size.constant(group), view.dim(2), view.dim(3)},
                new Size[] {view.step(0), view.step(1).times(group), view.step(1), view.step(2), view.step(3)});
    }

    static void checkSinks(TensorType sinks, Size heads) {
        if (!sinks.isFloat() || !Shapes.equal(sinks.shape(), new Size[] {heads})) {
            throw invalid("attention needs float sinks of the shape [" + heads.example() + "], but got " + sinks);
        }
        ShapeRules.requireNarrow("attention", sinks);
    }

    /** Returns sinks as {@code [kvHeads, group]}. */
    static View groupedSinks(View sinks, Size kvHeads, long group) {
        return sinks.restrided(
                new Size[] {kvHeads, Size.constant(group)},
                new Size[] {sinks.step(0).times(group), sinks.step(0)});
    }

    private int sinksInput() {
        return masked ? 4 : 3;
    }

    static float scale(@Nullable Float given, long dim) {
        return given != null ? given : (float) (1 / Math.sqrt((double) Math.max(1, dim)));
    }

    @Override
    public String name() {
        return "attention";
    }

    @Override
    public String attributes() {
        return ((causal ? "causal " : "") + (scale == null ? "" : "scale " + scale)).strip();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType q = inputs.get(0);
        TensorType k = inputs.get(1);
        TensorType v = inputs.get(2);
        ShapeRules.requireFloats("attention", q, k, v);
        ShapeRules.requireNarrow("attention", inputs.toArray(TensorType[]::new));
        boolean fit = q.rank() == 4
                && k.rank() == 4
                && v.rank() == 4
                && Shapes.equal(Shapes.ending(k.shape(), 1), Shapes.ending(v.shape(), 1))
                && q.dim(0).isEqualTo(k.dim(0))
                && q.dim(3).isEqualTo(k.dim(3))
                && k.dim(1).times(group(q, k)).isEqualTo(q.dim(1));
        if (!fit) {
            throw invalid(
                    "attention takes queries [batch, heads, queries, dim], keys [batch, kvHeads, keys, dim] and values"
                            + " [batch, kvHeads, keys, valueDim], where kvHeads divides heads, but got " + q + ", " + k
                            + " and " + v);
        }
        Size[] pairs = Shapes.ending(q.shape(), 1, k.dim(2));
        if (masked && !Shapes.broadcastsTo(inputs.get(3).shape(), pairs)) {
            throw invalid(
                    "attention needs a mask that broadcasts to " + Shapes.text(pairs) + ", but got " + inputs.get(3));
        }
        if (withSinks) {
            checkSinks(inputs.get(sinksInput()), q.dim(1));
        }
        TensorType lengths = inputs.getLast();
        if (ragged && (lengths.element() != ElementType.I32 || !Shapes.equal(lengths.shape(), new Size[] {q.dim(0)}))) {
            throw invalid(
                    "attention needs I32 lengths of the shape [" + q.dim(0).example() + "], but got " + lengths);
        }
        return TensorType.of(ElementType.F32, Shapes.ending(q.shape(), 1, v.dim(3)));
    }

    private static long group(TensorType q, TensorType k) {
        return q.dim(1).div(k.dim(1)).value();
    }

    /** The result may lie query by query, so that a query's heads are one row with no copy. */
    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View q = inputs.get(0);
        View k = inputs.get(1);
        View v = inputs.get(2);
        Size kvHeads = k.dim(1);
        long group = group(q.signature(), k.signature());
        View output = site.readsInOrder(0, 2, 1, 3)
                ? site.result(result.permuted(result.swapping(1, 2)), false).transpose(1, 2)
                : site.result(result, false);
        View x = grouped(q, kvHeads, group);
        View y = grouped(output, kvHeads, group);
        Map<String, View> operands = new HashMap<>(Map.of("x", x, "k", k, "v", v, "y", y));
        View mask = masked
                ? grouped(inputs.get(3).broadcastTo(Shapes.ending(q.extents(), 1, k.dim(2))), kvHeads, group)
                : null;
        if (mask != null) {
            operands.put("mask", mask);
        }
        View sinks = withSinks ? groupedSinks(inputs.get(sinksInput()), kvHeads, group) : null;
        if (sinks != null) {
            operands.put("sinks", sinks);
        }
        if (ragged) {
            operands.put("lengths", site.dense(inputs.getLast()));
        }
        KernelSpec spec = new AttentionSpec(
                Layout.of(x, 1),
                Layout.of(k, 1),
                Layout.of(v, 1),
                mask == null ? null : Layout.of(mask),
                sinks == null ? null : Layout.of(sinks),
                Layout.of(y, 1),
                0,
                group,
                q.shape(3),
                v.shape(3),
                causal,
                ragged,
                false,
                0);
        return site.submit(KernelCall.of(spec, operands, Map.of("scale", scale(scale, q.shape(3))), output));
    }

    @Override
    public Optional<String> obstacle() {
        return ragged ? Optional.of("attention over several lengths") : Optional.empty();
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue q = in.get(0);
        HloValue k = in.get(1);
        HloValue v = in.get(2);
        long queries = q.shape(2);
        long keys = k.shape(2);
        HloValue scores = byGroup(q, k, -1).multiply(scale(scale, q.shape(3)));
        HloValue visible = null;
        if (masked) {
            HloValue mask = in.get(3);
            visible =
                    mask.is("NE", mask.isFloat() ? Float.NEGATIVE_INFINITY : 0).broadcastTo(scores.shape());
            scores = mask.isFloat() ? scores.add(mask) : scores;
        }
        if (causal) {
            HloValue last = q.body().iota(0, queries, keys).add(keys - queries);
            HloValue earlier = q.body().iota(1, queries, keys).is("LE", last).broadcastTo(scores.shape());
            visible = visible == null ? earlier : visible.binary("and", earlier);
        }
        if (visible == null) {
            return byGroup(weights(scores, in), v, -2);
        }
        // A weight of 0 does not hide a NaN or an infinity. So those are left out, and counted for the queries that see
        // them.
        HloValue finite = v.unary("abs").is("LT", Float.POSITIVE_INFINITY);
        HloValue seen =
                byGroup(visible.convert(ElementType.F32), finite.unary("not").convert(ElementType.F32), -2);
        return byGroup(weights(scores.where(visible, Float.NEGATIVE_INFINITY), in), v.where(finite, 0), -2)
                .where(seen.is("EQ", 0), Float.NaN);
    }

    private HloValue weights(HloValue scores, HloInputs in) {
        if (!withSinks) {
            return Rowwise.softmax(scores);
        }
        HloValue sinks = in.get(sinksInput()).reshape(scores.shape(1), 1, 1).broadcastTo(scores.shapeEnding(1, 1));
        return Rowwise.softmax(scores.concatenate(sinks)).slice(-1, 0, scores.shape(-1), 1);
    }

    /** Multiplies each head's rows by its KV head's matrix. The heads of a group are neighbours, so their rows are. */
    private static HloValue byGroup(HloValue rows, HloValue shared, int contracted) {
        long kvHeads = shared.shape(1);
        HloValue product = rows.reshape(rows.shape(0), kvHeads, rows.shape(1) / kvHeads * rows.shape(2), rows.shape(3))
                .dot(shared, contracted);
        return product.reshape(rows.shapeEnding(1, product.shape(-1)));
    }
}
