package dev.isomer.tensor;

/**
 * How a matrix of weights is stored. An open set. Most quantized formats are GGUF's: each row is a run of blocks, and a
 * block holds small integer codes with the scales that turn them into weights.
 */
public enum WeightFormat {
    /** IEEE 754 binary32. */
    F32(1, 4),
    /** IEEE 754 binary16. */
    F16(1, 2),
    /** The upper half of a binary32. */
    BF16(1, 2),
    /** 8-bit codes and a scale. */
    Q8_0(32, 34),
    /** 4-bit codes and a scale. */
    Q4_0(32, 18),
    /** 4-bit codes, a scale and an offset. */
    Q4_1(32, 20),
    /** 5-bit codes and a scale. */
    Q5_0(32, 22),
    /** 5-bit codes, a scale and an offset. */
    Q5_1(32, 24),
    /** 4-bit codes, with a sub-scale and an offset for every 32. */
    Q4_K(256, 144),
    /** 5-bit codes, with a sub-scale and an offset for every 32. */
    Q5_K(256, 176),
    /** 6-bit codes, with a sub-scale for every 16. */
    Q6_K(256, 210),
    /** 2-bit codes, with a sub-scale and an offset for every 16. */
    Q2_K(256, 84),
    /** 3-bit codes, with a sub-scale for every 16. */
    Q3_K(256, 110),
    /** 4-bit codes of unevenly spaced values, and a scale. */
    IQ4_NL(32, 18),
    /** The same codes, with a sub-scale for every 32. */
    IQ4_XS(256, 136),
    /** 4-bit floats, and a scale that is a power of two. */
    MXFP4(32, 17),
    /** Runs of 4 codes from a grid of 512, with signs, and a sub-scale for every 32. */
    IQ3_S(256, 110),
    /** Runs of 4 codes from a grid of 256, with signs, and a sub-scale for every 32. */
    IQ3_XXS(256, 98),
    /** Runs of 8 codes from a grid of 1,024, with signs, and a sub-scale for every 16. */
    IQ2_S(256, 82),
    /** Runs of 8 codes from a grid of 512, with signs, and a sub-scale for every 16. */
    IQ2_XS(256, 74),
    /** Runs of 8 codes from a grid of 256, with signs, and a sub-scale for every 32. */
    IQ2_XXS(256, 66),
    /** Runs of 8 ternary codes from a grid of 2,048, with a sub-scale for every 32. */
    IQ1_S(256, 50),
    /** The same runs, with a sub-scale for every 16. */
    IQ1_M(256, 56),
    /** Floats that are rounded as they are packed: a byte for each, and a scale for every 128. Rows may have any length. */
    INT8(128, 136),
    /** {@code I8} or {@code U8} integers with no scales, for {@link Ops#matmulQuantized(Tensor, Tensor, Weights, Tensor)} alone. */
    BYTES(1, 1);

    private final int blockLength;
    private final int blockBytes;

    WeightFormat(int blockLength, int blockBytes) {
        this.blockLength = blockLength;
        this.blockBytes = blockBytes;
    }

    /** Returns the number of weights in a block, which is 1 for floats. */
    public int blockLength() {
        return blockLength;
    }

    /** Returns the bytes that a block takes. */
    public int blockBytes() {
        return blockBytes;
    }

    /** Returns whether products with these weights take their other operand in 8 bits. */
    public boolean quantized() {
        return blockLength > 1 || this == BYTES;
    }

    /** Returns whether it is one of GGUF's quantized formats, which are packed from a file's blocks. */
    public boolean hasFileBlocks() {
        return blockLength > 1 && this != INT8;
    }
}
