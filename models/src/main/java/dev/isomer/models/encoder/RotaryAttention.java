package dev.isomer.models.encoder;

import dev.isomer.models.decoder.Rotary;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** One layer's attention, in an encoder whose positions are rotations of its queries and keys. */
record RotaryAttention(List<Projection> inputs, Projection output, int dim) {
    /** Takes the {@code weights} of one layer. */
    static RotaryAttention of(EncoderConfig config, Parameters weights) {
        int hidden = config.hidden();
        return new RotaryAttention(
                weights.split("attn_qkv", hidden, hidden, hidden, hidden),
                weights.projection("attn_output", hidden, hidden),
                hidden / config.heads());
    }

    Tensor apply(Ops ops, Tensor x, Rotary.Angles angles, Reach reach) {
        List<Tensor> qkv = inputs.stream()
                .map(input -> input.apply(ops, x))
                .map(rows -> rows.reshape(-1, rows.shape(1) / dim, dim))
                .toList();
        Tensor q = ops.rope(qkv.get(0), angles.cos(), angles.sin());
        Tensor k = ops.rope(qkv.get(1), angles.cos(), angles.sin());
        return output.apply(ops, reach.attend(ops, q, k, qkv.get(2), Attention.plain()));
    }
}
