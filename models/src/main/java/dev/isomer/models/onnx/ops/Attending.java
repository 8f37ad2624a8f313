package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The operator {@code Attention}, on the library's own unless its scores are capped or asked for. ONNX Runtime's forms extend it. */
class Attending extends OnnxNode {
    static final float HIDDEN = Float.NEGATIVE_INFINITY;

    Attending(OnnxNode node) {
        super(node);
    }

    static void define(Section<Attending> table) {
        InputRule past = LIKE_FIRST.optional();
        table.add("Attention", 23, Attending::attention)
                .takes(
                        FLOAT,
                        LIKE_FIRST,
                        FLOAT,
                        ANY.except(DataType::isNarrow).optional(),
                        past,
                        FLOAT.optional(),
                        INDEX.optional())
                .reads("is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap")
                .reads("softmax_precision", "left_window_size", "right_window_size")
                .outputs(4);
    }

    private Tensor heads(Tensor x, String attribute) {
        boolean fits = x.rank() == input(0).rank() && (x.rank() == 3 || x.rank() == 4);
        require(fits, "it takes three or four dimensions throughout, not " + x);
        return x.rank() == 4 ? x : split(x, attribute);
    }

    /** Turns {@code [batch, tokens, heads × width]} into {@code [batch, heads, tokens, width]}. An attribute counts the heads. */
    Tensor split(Tensor x, String attribute) {
        return split(x, integer(attribute));
    }

    Tensor split(Tensor x, long heads) {
        require(x.rank() == 3 && heads > 0, x + " does not make " + heads + " heads");
        return reshape(x, List.of(x.dim(0), x.dim(1), Dim.of(heads), x.dim(2).div(heads)))
                .transpose(1, 2);
    }

    Tensor merged(Tensor heads) {
        return reshape(
                heads.transpose(1, 2),
                List.of(heads.dim(0), heads.dim(2), heads.dim(1).times(heads.dim(3))));
    }

    private static float usualScale(Tensor q) {
        return (float) (1 / Math.sqrt((double) q.shape(3)));
    }

    float scaleUnlessZero(Tensor q) {
        return real("scale", 0) == 0 ? usualScale(q) : real("scale", 0);
    }

    private Tensor attention() {
        Tensor q = heads(input(0), "q_num_heads");
        Tensor k = heads(input(1), "kv_num_heads");
        Tensor v = heads(input(2), "kv_num_heads");
        boolean paired = has(4) == has(5) && !(has(4) && (has(6) || type(5) != type(2)));
        require(paired, "it takes past keys and values together, like the new ones, and not beside nonpad_kv_seqlen");
        Dim fresh = k.dim(2);
        k = has(4) ? ops.concat(List.of(input(4), k), 2) : k;
        v = has(5) ? ops.concat(List.of(input(5), v), 2) : v;
        boolean grouped = k.shape(1) > 0 && q.shape(1) % k.shape(1) == 0 && v.shape(1) == k.shape(1);
        require(grouped, "the heads of " + k + " and " + v + " do not divide those of " + q + " alike");
        give(1, type(1), k);
        give(2, type(2), v);
        float scale = real("scale", usualScale(q));
        boolean explicit = real("softcap", 0) > 0 || proto.wants(3);
        // The library's causal form lets the last query see the last key, and needs no mask in memory.
        boolean aligned = flag("is_causal", false) && !explicit && !has(6) && fresh.isEqualTo(q.dim(2));
        Tensor bias = bias(q.dim(2), k.dim(2), fresh, flag("is_causal", false) && !aligned);
        Attention options = Attention.plain().withScale(scale).withCausal(aligned);
        options = bias == null ? options : options.withMask(bias);
        Tensor y = explicit ? explicit(q, k, v, bias, scale, null) : ops.attention(q, k, v, options);
        return input(0).rank() == 4 ? y : merged(y);
    }

    /** Returns the node's mask as what is added to the scores. The keys past its end are hidden. */
    private Tensor mask(Dim keys) {
        Tensor mask = map(input(3), x -> type(3) == DataType.BOOL ? Expr.select(x, 0f, HIDDEN) : x.toFloat());
        require(mask.rank() > 0 && mask.dim(-1).isAtMost(keys), "the mask " + mask + " is longer than the keys");
        Dim length = mask.dim(-1);
        boolean whole = length.isEqualTo(keys) || (opset < 24 && length.isAtMost(ONE));
        return whole ? mask : ops.pad(mask, List.of(ZERO), List.of(keys.minus(length)), scalar(HIDDEN));
    }

    /** Also hides the keys that lie outside a query's window, or past the length of their sequence. */
    private @Nullable Tensor bias(Dim queries, Dim keys, Dim fresh, boolean causal) {
        int left = integer("left_window_size", -1);
        int right = causal ? 0 : integer("right_window_size", -1);
        if (left < 0 && right < 0 && !has(6)) {
            return has(3) ? mask(keys) : null;
        }
        Tensor length = has(6) ? input(6).unsqueeze(1, 2, 3) : ops.vectorOf(List.of(keys));
        Tensor latest = ops.vectorOf(List.of(has(6) ? queries : fresh));
        Tensor past = map(length, latest, (all, last) -> all.toInt().sub(last.toInt()));
        Tensor window = window(queries, keys, past, length, left, right);
        return has(3) ? ops.add(window, mask(keys)) : window;
    }

    /** Returns a bias that hides the keys from {@code length} on, and those too far from a query, which comes after {@code past} keys. A side below 0 is open. */
    Tensor window(Dim queries, Dim keys, Tensor past, Tensor length, int left, int right) {
        Tensor own = ops.add(ops.arange(queries).unsqueeze(1), past);
        return map(List.of(ops.arange(keys), own, length), x -> {
            Expr ahead = x.get(0).sub(x.get(1));
            Expr seen = x.get(0).lt(x.get(2).toInt());
            seen = left < 0 ? seen : seen.and(ahead.ge(-left));
            return Expr.select(right < 0 ? seen : seen.and(ahead.le(right)), 0f, HIDDEN);
        });
    }

    Tensor explicit(Tensor q, Tensor k, Tensor v, @Nullable Tensor bias, float scale, @Nullable Tensor sinks) {
        Tensor shared = map(ops.arange(q.dim(1)), head -> head.div(q.shape(1) / k.shape(1)));
        float cap = real("softcap", 0);
        Tensor scores = map(ops.matmul(q, ops.gather(k, shared, 1).transpose(2, 3)), x -> x.mul(scale));
        Tensor capped = cap > 0 ? map(scores, x -> Functions.tanh(x.div(cap)).mul(cap)) : scores;
        Tensor biased = bias == null ? capped : ops.add(capped, bias.broadcastTo(capped.dims()));
        Tensor weights = ops.softmax(biased);
        if (sinks != null) {
            Tensor excess = ops.subtract(ops.logSumExp(biased, true, -1), along(sinks, biased, 1));
            weights = ops.multiply(weights, ops.sigmoid(excess));
        }
        int mode = integer("qk_matmul_output_mode", 0);
        require(mode >= 0 && mode <= 3, "its qk_matmul_output_mode is " + mode);
        give(3, type(0), List.of(scores, capped, biased, weights).get(mode));
        return ops.matmul(weights, ops.gather(v, shared, 1));
    }
}
