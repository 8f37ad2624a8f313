package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.Tensor;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** A causal convolution of each channel over a few tokens, and then a bias if there is one. */
record ShortConvolution(Tensor filters, @Nullable Tensor bias) {
    private static final int MOST_TAPS = 64;

    /** Returns the value of a setting that counts the taps, or refuses it. */
    static int taps(String setting, int value, BiFunction<String, String, IsomerException> invalid) {
        if (value < 2 || value > MOST_TAPS) {
            throw invalid.apply(setting, "is " + value + ", but must be from 2 to " + MOST_TAPS);
        }
        return value;
    }

    /** Takes a module, which is stored as {@code [channels, taps]}. */
    static ShortConvolution of(Config config, Parameters weights, String module, long channels, int taps) {
        float[] stored = weights.floats(module + ".weight", channels, taps);
        return new ShortConvolution(
                weights.keep(Tensor.wrap(stored, channels, taps).transpose(0, 1).toFloatArray(), taps, channels),
                config.biased().contains(module) ? weights.tensor(module + ".bias", channels) : null);
    }

    Tensor apply(Ops ops, Tensor x, RecurrentState tail) {
        Tensor y = ops.causalConvolution(x, filters, tail);
        return bias == null ? y : ops.add(y, bias);
    }
}
