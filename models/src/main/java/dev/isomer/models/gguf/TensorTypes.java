package dev.isomer.models.gguf;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.WeightFormat;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** ggml's numbering of tensor types, those that it has retired included. */
final class TensorTypes {
    static final List<String> NAMES = List.of(
            "F32",
            "F16",
            "Q4_0",
            "Q4_1",
            "Q4_2",
            "Q4_3",
            "Q5_0",
            "Q5_1",
            "Q8_0",
            "Q8_1",
            "Q2_K",
            "Q3_K",
            "Q4_K",
            "Q5_K",
            "Q6_K",
            "Q8_K",
            "IQ2_XXS",
            "IQ2_XS",
            "IQ3_XXS",
            "IQ1_S",
            "IQ4_NL",
            "IQ3_S",
            "IQ2_S",
            "IQ4_XS",
            "I8",
            "I16",
            "I32",
            "I64",
            "F64",
            "IQ1_M",
            "BF16",
            "Q4_0_4_4",
            "Q4_0_4_8",
            "Q4_0_8_8",
            "TQ1_0",
            "TQ2_0",
            "IQ4_NL_4_4",
            "IQ4_NL_4_8",
            "IQ4_NL_8_8",
            "MXFP4",
            "NVFP4",
            "Q1_0");

    private TensorTypes() {}

    /** Returns the format of the type with this number, or refuses it by name. */
    static WeightFormat format(long number, Path file, String tensor) {
        String name = number < NAMES.size() ? NAMES.get((int) number) : "number " + number;
        for (WeightFormat format : WeightFormat.values()) {
            if (format.name().equals(name)) {
                return format;
            }
        }
        throw new IsomerException(
                Reason.UNSUPPORTED,
                file + ": tensor " + GgufFile.quote(tensor) + " has the type " + name + ", which is not supported."
                        + " Use a file made of " + Arrays.toString(WeightFormat.values())
                        + ", such as a Q4_K_M or Q8_0 one.");
    }
}
