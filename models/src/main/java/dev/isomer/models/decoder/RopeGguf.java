package dev.isomer.models.decoder;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.models.weights.WeightSlab;
import java.util.List;
import java.util.function.UnaryOperator;

/** Reads the settings of rotary position embedding from a GGUF file, with the meanings that llama.cpp gives them. */
final class RopeGguf {
    /** The tensor that divides each rotary frequency, which is how Llama 3's scaling is stored. */
    private static final String DIVISORS = "rope_freqs.weight";

    /** The same for LongRoPE, by the length of the text. */
    private static final String SHORT = "rope_factors_short.weight";

    private static final String LONG = "rope_factors_long.weight";

    /** The tensors that are settings. */
    static final List<String> TENSORS = List.of(DIVISORS, SHORT, LONG);

    private static final String KIND = "rope.scaling.type";

    private final GgufConfig gguf;

    RopeGguf(GgufConfig gguf) {
        this.gguf = gguf;
    }

    /** Returns the file's rotation of whole heads. */
    Rotary rotary(int dim) {
        requireWhole("rope.dimension_count", dim);
        return scaled(dim, Yarn.FAST, Yarn.SLOW, 0);
    }

    /** The same, with the settings that refine YaRN, which llama.cpp reads for few families. */
    Rotary withRefinedYarn(int dim) {
        requireWhole("rope.dimension_count", dim);
        return scaled(
                dim,
                gguf.number("rope.scaling.yarn_beta_fast", Yarn.FAST),
                gguf.number("rope.scaling.yarn_beta_slow", Yarn.SLOW),
                gguf.numberUnlessZero("rope.scaling.yarn_log_multiplier", 0));
    }

    /** Returns the file's rotation, which may turn only the first elements of a head. */
    Rotary part(int dim) {
        int turned = gguf.size("rope.dimension_count", dim);
        if (turned > dim || turned % 2 != 0) {
            throw gguf.invalid("rope.dimension_count", "is " + turned + ", but must be even and at most " + dim);
        }
        return scaled(turned, Yarn.FAST, Yarn.SLOW, 0);
    }

    /** Returns the rotation of Gemma's layers with a window, which is never stretched. */
    Rotary sliding(int dim) {
        requireWhole("rope.dimension_count_swa", dim);
        return Rotary.of(gguf.number("rope.freq_base_swa", 10_000), dim).withGain(gain());
    }

    private void requireWhole(String name, int dim) {
        gguf.require(name, dim, "rotating other than a head's " + dim + " elements is not supported");
    }

    /** Returns the context that the model was trained with before it was stretched. */
    int originalContext() {
        return gguf.size("rope.scaling.original_context_length", gguf.size("context_length"));
    }

    private Rotary scaled(int dim, double fast, double slow, double weight) {
        double theta = gguf.number("rope.freq_base", 10_000);
        double factor = factor();
        String kind = gguf.text(KIND, "linear");
        UnaryOperator<Rotary> scaling = switch (kind) {
            case "none" -> UnaryOperator.identity();
            case "linear", "longrope" -> rotary -> rotary.slowed(_ -> factor);
            case "yarn" -> rotary -> new Yarn(factor, originalContext(), fast, slow, true).stretch(rotary, theta, dim);
            default ->
                throw gguf.unsupported(
                        KIND, "asks for " + kind + " scaling, and only linear, yarn and longrope are supported");
        };
        double gain = gain() * (kind.equals("yarn") ? Yarn.gain(factor, 1) / Yarn.gain(factor, weight) : 1);
        Rotary plain = Rotary.of(theta, dim);
        if (gguf.hasTensor(DIVISORS)) {
            return scaling.apply(divided(plain, DIVISORS)).withGain(gain);
        } else if (!gguf.hasTensor(SHORT) && !gguf.hasTensor(LONG)) {
            return scaling.apply(plain).withGain(gain);
        }
        return scaling.apply(divided(plain, SHORT))
                .switchingPast(originalContext(), scaling.apply(divided(plain, LONG)))
                .withGain(gain);
    }

    private double gain() {
        return gguf.number("rope.scaling.attn_factor", 1);
    }

    private double factor() {
        double older = gguf.numberUnlessZero("rope.scale_linear", 1);
        return gguf.has("rope.scaling.factor") ? gguf.numberUnlessZero("rope.scaling.factor", 1) : older;
    }

    private Rotary divided(Rotary rotary, String name) {
        StoredTensor tensor = gguf.tensor(name);
        float[] divisors = WeightSlab.floats(tensor, rotary.pairs()).toFloatArray();
        for (float divisor : divisors) {
            if (!(divisor > 0)) {
                throw WeightSlab.invalid(tensor, "holds " + divisor + ", but must hold positive numbers");
            }
        }
        return rotary.slowed(pair -> divisors[pair]);
    }
}
