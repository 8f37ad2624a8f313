package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's {@code GroupQueryAttention}. Each row of the batch has a length of its own in the cache, which may have room to spare. */
final class GroupedAttending extends Attending {
    private static final String HEADS = "num_heads";
    private static final String KV_HEADS = "kv_num_heads";
    private static final int PAST_KEYS = 3;
    private static final int PAST_VALUES = 4;
    private static final int LAST_POSITIONS = 5;
    private static final int TOTAL = 6;
    private static final int COS = 7;
    private static final int SIN = 8;
    private static final int POSITIONS = 9;
    private static final int BIAS = 10;
    private static final int SINKS = 11;

    GroupedAttending(OnnxNode node) {
        super(node);
    }

    static void defineGrouped(Section<GroupedAttending> table) {
        InputRule spare = LIKE_FIRST.optional();
        table.add("com.microsoft.GroupQueryAttention", 1, GroupedAttending::attend)
                .takes(FLOAT, spare, spare, spare, spare, INDEX, SIZES, spare, spare, INDEX.optional(), spare, spare)
                .reads(HEADS, KV_HEADS, "do_rotary", "local_window_size", "rotary_interleaved", "scale")
                .reads("smooth_softmax", "softcap", "qk_norm_epsilon")
                .choice("causal", "1")
                .choice("k_quant_type", "NONE")
                .choice("v_quant_type", "NONE")
                .choice("kv_cache_bit_width", "0")
                .choice("qk_output", "0")
                .choice("sliding_window_cache", "0")
                .refusesInputs(SINKS + 1, "k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens")
                .outputs(3);
    }

    /** Returns the queries, the keys and the values, which may all be in the first input. */
    private List<Tensor> operands() {
        require(has(1) == has(2) && has(PAST_KEYS) == has(PAST_VALUES), "it takes keys and values together");
        if (has(1)) {
            return List.of(split(input(0), HEADS), split(input(1), KV_HEADS), split(input(2), KV_HEADS));
        }
        long keys = integer(HEADS);
        long values = keys + integer(KV_HEADS);
        Tensor all = split(input(0), values + integer(KV_HEADS));
        return List.of(all.slice(1, 0, keys), all.slice(1, keys, values), all.slice(1, values, all.shape(1)));
    }

    private Tensor attend() {
        List<Tensor> given = operands();
        Tensor q = given.get(0);
        Tensor k = given.get(1);
        require(k.shape(1) > 0 && q.shape(1) % k.shape(1) == 0, "the heads of " + k + " do not divide those of " + q);
        Dim tokens = q.dim(2);
        var _ = single(TOTAL);
        Dim total = value(TOTAL).dims().getFirst();
        require(tokens.isAtMost(total), "its total_sequence_length is less than the tokens of " + q);
        Dim room = has(PAST_KEYS) ? total.max(input(PAST_KEYS).dim(2)) : total;
        Tensor lengths = lengths(q.dim(0), total);
        Tensor past = map(
                lengths,
                ints(ops, List.of(tokens)),
                (all, fresh) -> all.sub(fresh).max(0));
        Rotating rotating = new Rotating(this);
        Tensor slots = rotating.counted(past.unsqueeze(1), tokens);
        if (flag("do_rotary", false)) {
            require(has(COS) && has(SIN), "it needs cosines and sines to rotate");
            Tensor positions = has(POSITIONS) ? positions(tokens, total) : slots;
            Tensor cos = ops.embedding(input(COS), positions);
            Tensor sin = ops.embedding(input(SIN), positions);
            q = rotating.rotated(q, cos, sin, flag("rotary_interleaved", false));
            k = rotating.rotated(k, cos, sin, flag("rotary_interleaved", false));
        }
        k = present(PAST_KEYS, k, room, past, slots);
        Tensor v = present(PAST_VALUES, given.get(2), room, past, slots);
        give(1, type(0), k);
        give(2, type(0), v);
        return merged(attend(q, k.slice(2, ZERO, total), v.slice(2, ZERO, total), past, lengths));
    }

    /** Returns how many tokens each row has after this step. */
    private Tensor lengths(Dim batch, Dim total) {
        Tensor last = reshape(input(LAST_POSITIONS), List.of(batch));
        Tensor fits = map(
                last,
                ops.vectorOf(List.of(total)),
                (x, all) -> x.ge(0).and(x.toLong().lt(all)));
        String problem = proto + ": its seqlens_k must be at least 0, and below its total_sequence_length";
        return ops.checked(map(last, x -> x.toInt().add(1)), fits, problem);
    }

    /** A first prompt takes only the first of them, and counts on from it. */
    private Tensor positions(Dim tokens, Dim total) {
        Tensor given = input(POSITIONS);
        require(given.rank() == 2, "its position_ids cannot be " + given);
        return tokens.isEqualTo(total)
                ? new Rotating(this).counted(given.slice(0, 0, 1).slice(1, 0, 1), tokens)
                : given;
    }

    /** Returns a cache that holds each row's past, then its new tokens, and then zeros. */
    private Tensor present(int input, Tensor fresh, Dim room, Tensor past, Tensor slots) {
        List<Dim> shape = List.of(fresh.dim(0), fresh.dim(1), room, fresh.dim(3));
        Tensor cache = Tensor.zeros(fresh.type()).broadcastTo(shape);
        if (has(input)) {
            Tensor old = convert(input(input), ElementType.F32);
            require(old.rank() == 4, "its past cannot be " + old);
            List<Dim> after = List.of(room.minus(old.dim(2)), ZERO);
            Tensor padded = ops.pad(old, List.of(ZERO, ZERO), after, scalar(0)).broadcastTo(shape);
            List<Tensor> operands = List.of(ops.arange(room).unsqueeze(1), past.unsqueeze(1, 2, 3), padded);
            cache = map(operands, x -> select(x.get(0).lt(x.get(1)), x.get(2), 0));
        }
        Tensor indices = slots.unsqueeze(1, 3).broadcastTo(fresh.dims());
        return ops.putAlongAxis(cache, indices, convert(fresh, cache.type()), 2, ScatterMode.REPLACE);
    }

    private @Nullable Tensor sinks(Dim heads) {
        return has(SINKS)
                ? input(SINKS)
                : integer("smooth_softmax", 0) == 1 ? scalar(0).broadcastTo(List.of(heads)) : null;
    }

    /** A local window counts the query's own token. */
    private Tensor attend(Tensor q, Tensor k, Tensor v, Tensor past, Tensor lengths) {
        int window = integer("local_window_size", -1);
        require(window != 0, "its local_window_size is 0");
        Tensor sinks = sinks(q.dim(1));
        Tensor ends = lengths.unsqueeze(1, 2, 3);
        boolean capped = real("softcap", 0) > 0;
        Tensor bias = window > 0 || capped
                ? window(q.dim(2), k.dim(2), past.unsqueeze(1, 2, 3), ends, Math.max(window, 0) - 1, 0)
                : map(ops.arange(k.dim(2)), ends, (key, end) -> select(key.lt(end), 0f, HIDDEN));
        bias = has(BIAS) ? ops.add(bias, input(BIAS)) : bias;
        if (capped) {
            return explicit(q, k, v, bias, scaleUnlessZero(q), sinks);
        }
        Attention options = Attention.plain()
                .withScale(scaleUnlessZero(q))
                .withCausal(true)
                .withLengths(ops.add(past, ints(ops, List.of(q.dim(2)))))
                .withMask(bias);
        return ops.attention(q, k, v, sinks == null ? options : options.withSinks(sinks));
    }
}
