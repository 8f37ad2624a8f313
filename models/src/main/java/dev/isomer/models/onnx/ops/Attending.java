package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The operator {@code Attention}, on the library's own unless its scores are capped or asked for. */
final class Attending {
    private static final float HIDDEN = Float.NEGATIVE_INFINITY;

    private Attending() {}

    static void define(Operators table) {
        table.add("Attention", 23, Attending::attention)
                .takes(
                        FLOAT,
                        LIKE_FIRST,
                        FLOAT,
                        ANY.optional(),
                        LIKE_FIRST.optional(),
                        FLOAT.optional(),
                        INDEX.optional())
                .attributes("is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap")
                .attributes("softmax_precision", "left_window_size", "right_window_size")
                .outputs(4);
    }

    private static Tensor heads(OnnxNode node, int input, String attribute) {
        Tensor x = node.input(input);
        boolean fits = x.rank() == node.input(0).rank() && (x.rank() == 3 || x.rank() == 4);
        node.require(fits, "it takes three or four dimensions throughout, not " + x);
        if (x.rank() == 4) {
            return x;
        }
        int count = node.integer(attribute);
        node.require(count > 0 && x.shape(2) % count == 0, x + " does not make " + count + " heads");
        return node.reshape(
                        x, List.of(x.dim(0), x.dim(1), Dim.of(count), x.dim(2).div(count)))
                .transpose(1, 2);
    }

    private static Tensor attention(OnnxNode node) {
        Tensor q = heads(node, 0, "q_num_heads");
        Tensor k = heads(node, 1, "kv_num_heads");
        Tensor v = heads(node, 2, "kv_num_heads");
        boolean paired = node.has(4) == node.has(5) && !(node.has(4) && node.has(6));
        node.require(paired, "it takes past keys and values together, and not beside nonpad_kv_seqlen");
        Dim fresh = k.dim(2);
        if (node.has(4)) {
            node.require(node.type(5) == node.type(2), "its past values are not like the new ones");
            k = node.ops().concat(List.of(node.input(4), k), 2);
            v = node.ops().concat(List.of(node.input(5), v), 2);
        }
        node.require(
                k.shape(1) > 0 && q.shape(1) % k.shape(1) == 0, "the heads of " + k + " do not divide those of " + q);
        node.give(1, node.type(1), k);
        node.give(2, node.type(2), v);
        float scale = node.real("scale", (float) (1 / Math.sqrt((double) q.shape(3))));
        boolean explicit = node.real("softcap", 0) > 0 || node.wants(3);
        boolean causal = node.flag("is_causal", false);
        // The library's causal form lets the last query see the last key, and needs no mask in memory.
        boolean aligned = causal && !explicit && !node.has(6) && fresh.isEqualTo(q.dim(2));
        Tensor bias = windowed(node, mask(node, k.dim(2)), q.dim(2), k.dim(2), fresh, causal && !aligned);
        Attention options = Attention.plain().withScale(scale).withCausal(aligned);
        Tensor y = explicit
                ? explicit(node, q, k, v, bias, scale)
                : node.ops().attention(q, k, v, bias == null ? options : options.withMask(bias));
        return node.input(0).rank() == 4
                ? y
                : node.reshape(
                        y.transpose(1, 2), List.of(y.dim(0), y.dim(2), y.dim(1).times(y.dim(3))));
    }

    /** Returns the node's mask as what is added to the scores. The keys past its end are hidden. */
    private static @Nullable Tensor mask(OnnxNode node, Dim keys) {
        if (!node.has(3)) {
            return null;
        }
        Tensor mask =
                node.map(node.input(3), x -> node.type(3) == DataType.BOOL ? Expr.select(x, 0f, HIDDEN) : x.toFloat());
        node.require(mask.rank() > 0 && mask.dim(-1).isAtMost(keys), "the mask " + mask + " is longer than the keys");
        boolean whole = mask.dim(-1).isEqualTo(keys)
                || (node.opset() < 24 && mask.dim(-1).isAtMost(Dim.of(1)));
        return whole
                ? mask
                : node.ops()
                        .pad(mask, List.of(Dim.of(0)), List.of(keys.minus(mask.dim(-1))), Arithmetic.scalar(HIDDEN));
    }

    /** Also hides the keys that lie outside a query's window, or past the length of their sequence. */
    private static @Nullable Tensor windowed(
            OnnxNode node, @Nullable Tensor mask, Dim queries, Dim keys, Dim fresh, boolean causal) {
        int left = node.integer("left_window_size", -1);
        int right = causal ? 0 : node.integer("right_window_size", -1);
        if (left < 0 && right < 0 && !node.has(6)) {
            return mask;
        }
        Ops ops = node.ops();
        Tensor length = node.has(6) ? node.input(6).reshape(-1, 1, 1, 1) : ops.vectorOf(List.of(keys));
        Tensor latest = ops.vectorOf(List.of(node.has(6) ? queries : fresh));
        Tensor query = ops.arange(queries).reshape(List.of(queries, Dim.of(1)));
        Tensor window = node.map(List.of(ops.arange(keys), query, length, latest), x -> {
            Expr ahead =
                    x.get(0).sub(x.get(1)).sub(x.get(2).toInt().sub(x.get(3).toInt()));
            Expr seen = x.get(0).lt(x.get(2).toInt());
            seen = left < 0 ? seen : seen.and(ahead.ge(-left));
            return Expr.select(right < 0 ? seen : seen.and(ahead.le(right)), 0f, HIDDEN);
        });
        return mask == null ? window : ops.add(window, mask);
    }

    private static Tensor explicit(OnnxNode node, Tensor q, Tensor k, Tensor v, @Nullable Tensor bias, float scale) {
        Ops ops = node.ops();
        node.require(v.shape(1) == k.shape(1), "the heads of " + k + " and " + v + " differ");
        long group = q.shape(1) / k.shape(1);
        Tensor shared = node.map(ops.arange(q.dim(1)), head -> head.div(group));
        float cap = node.real("softcap", 0);
        Tensor scores = node.map(ops.matmul(q, ops.gather(k, shared, 1).transpose(2, 3)), x -> x.mul(scale));
        Tensor capped =
                cap > 0 ? node.map(scores, x -> Functions.tanh(x.div(cap)).mul(cap)) : scores;
        Tensor biased = bias == null ? capped : ops.add(capped, bias.broadcastTo(capped.dims()));
        Tensor weights = ops.softmax(biased);
        int mode = node.integer("qk_matmul_output_mode", 0);
        node.require(mode >= 0 && mode <= 3, "its qk_matmul_output_mode is " + mode);
        node.give(3, node.type(0), List.of(scores, capped, biased, weights).get(mode));
        return ops.matmul(weights, ops.gather(v, shared, 1));
    }
}
