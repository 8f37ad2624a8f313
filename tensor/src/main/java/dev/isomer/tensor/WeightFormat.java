package dev.isomer.tensor;

/**
 * How a matrix of weights is stored. An open set. The quantized formats are GGUF's: each row is a run of blocks, and a
 * block holds small integer codes with the scales that turn them into weights.
 */
public enum WeightFormat {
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
    Q6_K(256, 210);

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

    /** Returns the bytes that a block takes in a file. */
    public int blockBytes() {
        return blockBytes;
    }

    /** Returns whether products with these weights round their other operand to 8 bits. */
    public boolean quantized() {
        return blockLength > 1;
    }
}
