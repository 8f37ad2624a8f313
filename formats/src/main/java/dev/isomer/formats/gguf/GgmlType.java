package dev.isomer.formats.gguf;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The tensor types of ggml that Isomer reads. A row is a run of blocks, each of a fixed number of elements and bytes. */
public enum GgmlType {
    F32(1, 4),
    F16(1, 2),
    BF16(1, 2),
    Q8_0(32, 34),
    Q4_0(32, 18),
    Q4_1(32, 20),
    Q5_0(32, 22),
    Q5_1(32, 24),
    Q4_K(256, 144),
    Q5_K(256, 176),
    Q6_K(256, 210),
    Q2_K(256, 84),
    Q3_K(256, 110),
    IQ4_NL(32, 18),
    IQ4_XS(256, 136),
    MXFP4(32, 17),
    IQ3_S(256, 110),
    IQ3_XXS(256, 98),
    IQ2_S(256, 82),
    IQ2_XS(256, 74),
    IQ2_XXS(256, 66),
    IQ1_S(256, 50),
    IQ1_M(256, 56);

    /** All of ggml's types by their numbers, those that it has retired included. */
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

    private final int blockLength;
    private final int blockBytes;

    GgmlType(int blockLength, int blockBytes) {
        this.blockLength = blockLength;
        this.blockBytes = blockBytes;
    }

    /** Returns the number of elements in a block. */
    public int blockLength() {
        return blockLength;
    }

    /** Returns the bytes that a block takes. */
    public int blockBytes() {
        return blockBytes;
    }

    /** Returns the type with this number, or refuses it by name. */
    static GgmlType of(long number, Path file, String tensor) {
        String name = number < NAMES.size() ? NAMES.get((int) number) : "number " + number;
        for (GgmlType type : values()) {
            if (type.name().equals(name)) {
                return type;
            }
        }
        throw new IsomerException(
                Reason.UNSUPPORTED,
                file + ": tensor " + GgufFile.quote(tensor) + " has the type " + name + ", which is not supported."
                        + " Use a file made of " + Arrays.toString(values())
                        + ", such as a Q4_K_M or Q8_0 one.");
    }
}
