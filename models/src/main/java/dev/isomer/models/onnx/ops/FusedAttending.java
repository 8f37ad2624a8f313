package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's {@code Attention}, which also projects its input in floats or in bytes, and its {@code MultiHeadAttention}. */
final class FusedAttending extends Attending {
    private static final String HEADS = "num_heads";

    FusedAttending(OnnxNode node) {
        super(node);
    }

    static void defineFused(Section<FusedAttending> table) {
        InputRule spare = LIKE_FIRST.optional();
        table.add("com.microsoft.Attention", 1, FusedAttending::projected)
                .takes(FLOAT, LIKE_FIRST, spare, INDEX.optional(), spare, spare)
                .reads(HEADS, "mask_filter_value", "qkv_hidden_sizes", "scale", "unidirectional")
                .choice("do_rotary", "0")
                .choice("past_present_share_buffer", "0")
                .refusesInputs(6, "past_sequence_length")
                .outputs(2)
                .packs((node, store) ->
                        node.isMatrix(1) ? store.pack(node.input(1).transpose(0, 1)) : null);
        table.add("com.microsoft.QAttention", 1, FusedAttending::quantized)
                .takes(BYTE, BYTE, FLOAT, FLOAT, FLOAT, INDEX.optional(), spare, BYTE.optional(), FLOAT.optional())
                .reads(HEADS, "mask_filter_value", "qkv_hidden_sizes", "scale", "unidirectional")
                .choice("do_rotary", "0")
                .choice("past_present_share_buffer", "0")
                .gives(node -> node.type(2))
                .outputs(2)
                .packs((node, store) -> node.input(1).rank() == 2
                                && node.input(1).size() > 0
                                && BYTE.admits().test(node.type(1), node.type(1))
                        ? store.pack(node.input(1).transpose(0, 1))
                        : null);
        table.add("com.microsoft.MultiHeadAttention", 1, FusedAttending::multiHead)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST, spare, INDEX.optional(), spare, spare, spare)
                .reads(HEADS, "mask_filter_value", "scale", "unidirectional")
                .refuses(
                        "packed keys and values", node -> node.inputs().size() < 3 || (node.takes(1) && !node.takes(2)))
                .refusesInputs(8, "past_sequence_length", "cache_indirection")
                .outputs(3);
    }

    private Tensor projected() {
        Weights packed = value(1).packed();
        return attendWithin(
                packed != null ? ops.linear(input(0), packed) : ops.matmul(input(0), input(1)),
                3,
                4,
                has(5) ? input(5) : null);
    }

    private Tensor quantized() {
        Weights packed = value(1).packed();
        Tensor zero = Quantizing.given(this, 6);
        Tensor sums = packed != null
                ? ops.matmulQuantized(input(0), zero, packed, Quantizing.given(this, 7))
                : ops.matmulQuantized(input(0), zero, input(1), Quantizing.given(this, 7));
        Tensor product = map(
                sums,
                ops.multiply(single(3), input(4)),
                (sum, scale) -> sum.toFloat().mul(scale));
        return attendWithin(product, 5, 8, null);
    }

    /** Takes the queries, keys and values side by side, before their bias. {@code mask} and {@code past} are positions of inputs. */
    private Tensor attendWithin(Tensor product, int mask, int past, @Nullable Tensor bias) {
        require(input(0).rank() == 3 && input(1).rank() == 2, "it cannot project " + input(0) + " by " + input(1));
        Tensor all = has(2) ? ops.add(product, along(input(2), product, 2)) : product;
        int third = (int) (all.shape(2) / 3);
        int[] widths = integers("qkv_hidden_sizes", third, third, third);
        boolean fits = widths.length == 3 && IntStream.of(widths).asLongStream().sum() == all.shape(2);
        require(fits, "the weights " + input(1) + " do not divide into queries, keys and values");
        Tensor q = split(all.slice(2, 0, widths[0]), HEADS);
        Tensor k = split(all.slice(2, widths[0], widths[0] + widths[1]), HEADS);
        Tensor v = split(all.slice(2, widths[0] + widths[1], all.shape(2)), HEADS);
        if (has(past)) {
            require(input(past).rank() == 5 && input(past).shape(0) == 2, "its past cannot be " + input(past));
            k = ops.concat(List.of(convert(input(past).slice(0, 0, 1).squeeze(0), k.type()), k), 2);
            v = ops.concat(List.of(convert(input(past).slice(0, 1, 2).squeeze(0), v.type()), v), 2);
        }
        if (proto.wants(1)) {
            give(1, has(2) ? type(2) : type(0), ops.concat(List.of(k.unsqueeze(0), v.unsqueeze(0)), 0));
        }
        return attend(q, k, v, q.dim(2), mask, bias);
    }

    private Tensor multiHead() {
        require(input(0).rank() == 3, "it takes queries in three dimensions, not " + input(0));
        require(has(6) == has(7), "it takes past keys and values together");
        Tensor k = operand(1);
        Tensor v = operand(2);
        Dim fresh = k.dim(2);
        k = has(6) ? ops.concat(List.of(convert(input(6), k.type()), k), 2) : k;
        v = has(7) ? ops.concat(List.of(convert(input(7), v.type()), v), 2) : v;
        give(1, type(0), k);
        give(2, type(0), v);
        return attend(operand(0), k, v, fresh, 4, has(5) ? input(5) : null);
    }

    /** Keys and values that come as heads have had their bias added. */
    private Tensor operand(int input) {
        Tensor x = input(input);
        if (x.rank() == 4) {
            return x;
        }
        require(x.rank() == 3, "it takes three or four dimensions, not " + x);
        Dim start = input(0).dim(2).times(input);
        return split(has(3) ? ops.add(x, input(3).slice(0, start, start.plus(x.dim(2)))) : x, HEADS);
    }

    private Tensor attend(Tensor q, Tensor k, Tensor v, Dim fresh, int mask, @Nullable Tensor bias) {
        boolean causal = flag("unidirectional", false);
        require(
                !causal || fresh.isEqualTo(q.dim(2)) || q.dim(2).isEqualTo(ONE),
                "it is unidirectional, so it needs a new key for each query");
        List<Tensor> biases = new ArrayList<>();
        if (has(mask)) {
            float filter = real("mask_filter_value", -10_000);
            biases.add(map(seen(input(mask), q.dim(0), k.dim(2)), x -> select(x.gt(0), 0f, filter)));
        }
        if (bias != null) {
            biases.add(bias);
        }
        Attention options = Attention.plain().withScale(scaleUnlessZero(q)).withCausal(causal);
        return merged(ops.attention(
                q, k, v, biases.stream().reduce(ops::add).map(options::withMask).orElse(options)));
    }

    /** A vector holds each row's end, and may go on with each row's start. Other masks have an element for each key. */
    private Tensor seen(Tensor mask, Dim batch, Dim keys) {
        if (mask.rank() != 1) {
            require(mask.rank() == 2 || mask.rank() == 3, "its mask cannot be " + mask);
            return mask.rank() == 2 ? mask.unsqueeze(1, 2) : mask.unsqueeze(1);
        }
        boolean starts = !mask.dim(0).isEqualTo(batch);
        require(!starts || mask.dim(0).isEqualTo(batch.times(2)), "the mask " + mask + " does not fit the batch");
        Tensor ends = mask.slice(0, ZERO, batch).unsqueeze(1, 2, 3);
        Tensor from = starts ? mask.slice(0, batch, mask.dim(0)).unsqueeze(1, 2, 3) : Tensor.zeros(mask.type());
        return map(
                List.of(ops.arange(keys), from, ends),
                x -> x.get(0).ge(x.get(1).toInt()).and(x.get(0).lt(x.get(2).toInt())));
    }
}
