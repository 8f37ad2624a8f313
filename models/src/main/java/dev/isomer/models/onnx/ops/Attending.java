package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.DenseAttention;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.ops.Use;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The operator {@code Attention}, on the library's own unless its scores are capped or asked for. */
final class Attending {
    private static final Expr HIDDEN = Expr.of(Float.NEGATIVE_INFINITY);

    private Attending() {}

    static void define(Operators table) {
        table.add("Attention", 23, "f = f a? =? f? i?", Attending::attention)
                .outputs(4)
                .with("is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"
                        + " left_window_size right_window_size");
    }

    /** Attends, with each query's heads side by side in memory, which is how the next op usually wants them. */
    static View attend(Operation op, View q, View k, View v, Attention options) {
        Site interleaved = new Site() {
            @Override
            public View result(ElementType type, long[] shape, boolean anyStrides) {
                return op.ops()
                        .result(type, new long[] {shape[0], shape[2], shape[1], shape[3]}, false)
                        .transpose(1, 2);
            }

            @Override
            public View rows(View x) {
                return op.ops().rows(x);
            }
        };
        return op.ops()
                .submit(
                        Use.of("Attention", q, k, v).with(Use.FOREIGN, "an imported op"),
                        DenseAttention.dense(interleaved, q, k, v, options));
    }

    private static View heads(Operation op, int input, String attribute) {
        View x = op.input(input);
        op.require(
                x.rank() == op.input(0).rank() && (x.rank() == 3 || x.rank() == 4),
                "it takes three or four dimensions throughout, not " + x);
        if (x.rank() == 4) {
            return x;
        }
        int count = op.integer(attribute);
        op.require(count > 0 && x.shape(2) % count == 0, x + " does not make " + count + " heads");
        return op.reshape(x, x.shape(0), x.shape(1), count, x.shape(2) / count).transpose(1, 2);
    }

    private static View attention(Operation op) {
        View q = heads(op, 0, "q_num_heads");
        View k = heads(op, 1, "kv_num_heads");
        View v = heads(op, 2, "kv_num_heads");
        op.require(
                op.has(4) == op.has(5) && !(op.has(4) && op.has(6)),
                "it takes past keys and values together, and not beside nonpad_kv_seqlen");
        long fresh = k.shape(2);
        if (op.has(4)) {
            op.require(
                    op.input(4).rank() == 4 && op.input(5).rank() == 4 && op.type(5) == op.type(2),
                    "its past keys and values are not like the new ones");
            k = Slicing.concat(op, List.of(op.input(4), k), 2);
            v = Slicing.concat(op, List.of(op.input(5), v), 2);
        }
        op.require(
                k.shape(1) > 0 && q.shape(1) % k.shape(1) == 0, "the heads of " + k + " do not divide those of " + q);
        op.give(1, op.type(1), k);
        op.give(2, op.type(2), v);
        float scale = op.real("scale", (float) (1 / Math.sqrt((double) q.shape(3))));
        boolean explicit = op.real("softcap", 0) > 0 || op.wants(3);
        boolean causal = op.flag("is_causal", false);
        // The library's causal form lets the last query see the last key, and needs no mask in memory.
        boolean aligned = causal && !explicit && fresh == q.shape(2) && !op.has(6);
        View bias = bias(op, q, k.shape(2), k.shape(2) - fresh, causal && !aligned);
        Attention options = Attention.plain().withScale(scale).withCausal(aligned);
        View y = explicit
                ? explicit(op, q, k, v, bias, scale)
                : attend(op, q, k, v, bias == null ? options : options.withMask(bias));
        return op.input(0).rank() == 4
                ? y
                : op.reshape(y.transpose(1, 2), y.shape(0), y.shape(2), y.shape(1) * y.shape(3));
    }

    /** Returns what is added to the scores, if anything is. */
    private static @Nullable View bias(Operation op, View q, long keys, long past, boolean causal) {
        View mask = null;
        if (op.has(3)) {
            mask = op.type(3) == DataType.BOOL
                    ? op.map(op.input(3), seen -> Expr.select(seen, Expr.of(0f), HIDDEN))
                    : op.stored(op.input(3), ElementType.F32);
            op.require(
                    mask.rank() > 0 && mask.shape(-1) <= keys, "the mask " + mask + " does not fit " + keys + " keys");
            if (op.opset() >= 24 || mask.shape(-1) > 1) {
                mask = Slicing.padded(
                        op,
                        mask,
                        new long[mask.rank()],
                        Shapes.append(Shapes.leading(mask, 1), keys),
                        Literals.scalar(Float.NEGATIVE_INFINITY));
            }
        }
        int left = op.integer("left_window_size", -1);
        int right = causal ? 0 : op.integer("right_window_size", -1);
        if (left < 0 && right < 0 && !op.has(6)) {
            return mask;
        }
        KernelBuilder sketch = op.sketch();
        List<Axis> axes = sketch.axes(op.has(6) ? q.shape(0) : 1, 1, q.shape(2), keys);
        Axis query = axes.get(2);
        Axis key = axes.get(3);
        Expr length = op.has(6) ? sketch.element(op.input(6), axes.subList(0, 1)) : key.extent();
        Expr ahead = key.sub(query).sub(op.has(6) ? length.sub(query.extent()) : sketch.integer((int) past));
        Expr seen = key.lt(length);
        seen = left < 0 ? seen : seen.and(ahead.ge(Expr.of(-left)));
        seen = right < 0 ? seen : seen.and(ahead.le(Expr.of(right)));
        View window = sketch.result(axes, Expr.select(seen, Expr.of(0f), HIDDEN));
        return mask == null ? window : op.map(window, mask, Expr::add);
    }

    private static View explicit(Operation op, View q, View k, View v, @Nullable View bias, float scale) {
        Map<Integer, int[]> shared =
                Map.of(1, Gathering.table(op, q.shape(1), head -> head / (q.shape(1) / k.shape(1))));
        op.require(v.shape(1) == k.shape(1), "the heads of " + k + " and " + v + " differ");
        float cap = op.real("softcap", 0);
        View scores = op.map(op.ops().matmul(q, Gathering.picked(op, k, shared).transpose(2, 3)), x -> x.mul(scale));
        View capped = cap > 0 ? op.map(scores, x -> Functions.tanh(x.div(cap)).mul(cap)) : scores;
        View biased = bias == null ? capped : op.map(capped, bias.broadcastTo(capped.shape()), Expr::add);
        View weights = op.ops().softmax(biased);
        int mode = op.integer("qk_matmul_output_mode", 0);
        op.require(mode >= 0 && mode <= 3, "its qk_matmul_output_mode is " + mode);
        op.give(3, op.type(0), List.of(scores, capped, biased, weights).get(mode));
        return op.ops().matmul(weights, Gathering.picked(op, v, shared));
    }
}
