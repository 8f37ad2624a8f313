package dev.isomer.models.decoder;

import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/**
 * The sizes of a layer that convolves its queries, keys and values, and then keeps a matrix for each head: Gated DeltaNet or Mamba-2.
 *
 * @param groups the number of queries, and of keys, which the heads share
 * @param taps of the convolution
 */
record SsmSizes(int groups, int keyDim, int heads, int dim, int taps) {
    /** The numbers of its layer's two states. */
    static final int TAIL = 0;

    static final int MATRICES = 1;

    // The order in which settings are given.
    private static final int GROUPS = 0;
    private static final int KEY_DIM = 1;
    private static final int HEADS = 2;
    private static final int DIM = 3;
    private static final int TAPS = 4;

    private static final int MOST = 1 << 10;

    /** Reads {@code config.json}, whose keys for the sizes are given in their order. */
    static SsmSizes read(JsonObject json, String... keys) {
        List<String> names = List.of(keys);
        return checked(names, names.stream().map(json::integer).toList(), json::invalid);
    }

    /** The same, where the fourth key says how many times wider than {@code hidden} the heads are together. */
    static SsmSizes readExpanded(JsonObject json, int hidden, String... keys) {
        List<String> names = List.of(keys);
        List<Integer> sizes =
                names.stream().map(key -> ModelSettings.size(json, key)).toList();
        return divided(names, sizes, (long) hidden * sizes.get(DIM), json::invalid);
    }

    static SsmSizes read(GgufConfig gguf) {
        List<String> names =
                List.of("ssm.group_count", "ssm.state_size", "ssm.time_step_rank", "ssm.inner_size", "ssm.conv_kernel");
        List<Integer> sizes = names.stream().map(gguf::size).toList();
        return divided(names, sizes, sizes.get(DIM), gguf::invalid);
    }

    private static SsmSizes divided(
            List<String> names, List<Integer> sizes, long width, BiFunction<String, String, IsomerException> invalid) {
        int heads = sizes.get(HEADS);
        if (width % heads != 0) {
            throw invalid.apply(
                    names.get(HEADS), "is " + heads + ", which does not divide the heads' width of " + width);
        }
        List<Integer> each = new ArrayList<>(sizes);
        each.set(DIM, Math.clamp(width / heads, 0, Integer.MAX_VALUE));
        return checked(names, each, invalid);
    }

    private static SsmSizes checked(
            List<String> names, List<Integer> sizes, BiFunction<String, String, IsomerException> invalid) {
        for (int i = 0; i < TAPS; i++) {
            if (sizes.get(i) < 1 || sizes.get(i) > MOST) {
                throw invalid.apply(
                        names.get(i), "gives a size of " + sizes.get(i) + ", which must be from 1 to " + MOST);
            }
        }
        if (sizes.get(HEADS) % sizes.get(GROUPS) != 0) {
            throw invalid.apply(
                    names.get(GROUPS),
                    "is " + sizes.get(GROUPS) + ", which does not divide the " + sizes.get(HEADS) + " heads");
        }
        return new SsmSizes(
                sizes.get(GROUPS),
                sizes.get(KEY_DIM),
                sizes.get(HEADS),
                sizes.get(DIM),
                ShortConvolution.taps(names.get(TAPS), sizes.get(TAPS), invalid));
    }

    long keyWidth() {
        return (long) groups * keyDim;
    }

    long valueWidth() {
        return (long) heads * dim;
    }

    /** Returns the width of the convolution. */
    long channels() {
        return 2 * keyWidth() + valueWidth();
    }

    LayerState state() {
        return LayerState.Recurrent.of((taps - 1) * channels(), valueWidth() * keyDim);
    }

    /** Views the {@code [tokens, groups, keyDim]} that begin at a column of {@code rows}. */
    Tensor keys(Tensor rows, long first) {
        return rows.slice(1, first, first + keyWidth()).reshape(-1, groups, keyDim);
    }

    /** Views the {@code [tokens, heads, dim]} that begin there. */
    Tensor values(Tensor rows, long first) {
        return rows.slice(1, first, first + valueWidth()).reshape(-1, heads, dim);
    }

    /**
     * Takes each head's {@code A}, the negative rate at which it forgets.
     *
     * @param converted whether llama.cpp's converter has computed it. transformers stores the logarithm of its magnitude
     */
    Tensor decayRates(Parameters weights, boolean converted) {
        float[] rates = weights.floats("ssm_a", heads);
        for (int head = 0; !converted && head < heads; head++) {
            rates[head] = (float) -StrictMath.exp(rates[head]);
        }
        return weights.keep(rates, heads);
    }
}
