package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.quantized.CodeLayout.ONES;
import static dev.isomer.tensor.quantized.PackedCodes.mask;
import static dev.isomer.tensor.quantized.Plane.SCALES;
import static dev.isomer.tensor.quantized.Plane.SUB_OFFSETS;
import static dev.isomer.tensor.quantized.Plane.SUB_SCALES;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.WeightFormat;

/** Where each format has its codes and factors. Only this class and {@link GridEncodings} know the bytes of a file's blocks. */
final class Encodings {
    private static final int[] NON_LINEAR = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

    /** Twice the 4-bit floats E2M1. */
    private static final int[] FP4 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

    private Encodings() {}

    static BlockEncoding of(WeightFormat format) {
        return switch (format) {
            case Q8_0 ->
                codes(format, 8, (b, _, word) -> b.word(2, word).xor(Expr.of(0x80808080)))
                        .zero(128)
                        .scaleAt(0);
            case Q4_0 ->
                codes(format, 4, (b, _, word) -> nibbles(b, 2, word)).zero(8).scaleAt(0);
            case Q4_1 ->
                codes(format, 4, (b, _, word) -> nibbles(b, 4, word)).scaleAt(0).offsetAt(2);
            case Q5_0 ->
                codes(format, 5, (b, _, word) -> nibbles(b, 6, word).or(fifths(b, 2, word)))
                        .zero(16)
                        .scaleAt(0);
            case Q5_1 ->
                codes(format, 5, (b, _, word) -> nibbles(b, 8, word).or(fifths(b, 4, word)))
                        .scaleAt(0)
                        .offsetAt(2);
            case Q2_K ->
                codes(format, 2, (b, step, word) -> sliced(b, 16, 2, step, word))
                        .scaleAt(80)
                        .offsetAt(82)
                        .subBlocks(16)
                        .store(SUB_SCALES, U8, 16, (b, i) -> b.bits(0, 8, i))
                        .read(SUB_SCALES, (w, i) -> w.stored(SUB_SCALES, i).and(15))
                        .read(SUB_OFFSETS, (w, i) -> w.stored(SUB_SCALES, i).shiftRightUnsigned(4))
                        .scaledCodesFitBytes(0);
            case Q3_K ->
                codes(
                                format,
                                3,
                                (b, step, word) -> sliced(b, 32, 2, step, word)
                                        .or(sliced(b, 0, 1, step, word).shiftLeft(2)))
                        .zero(4)
                        .scaleAt(108)
                        .subBlocks(16)
                        .store(SUB_SCALES, I8, 16, (b, i) -> centred(dealt(b, 96, 8, 4, i), dealt(b, 104, 4, 2, i)))
                        .scaledCodesFitBytes(124);
            case Q4_K -> withSixBitFactors(codes(format, 4, (b, step, word) -> sliced(b, 16, 4, step, word)));
            case Q5_K ->
                withSixBitFactors(codes(
                        format,
                        5,
                        (b, step, word) -> sliced(b, 48, 4, step, word)
                                .or(sliced(b, 16, 1, step, word).shiftLeft(4))));
            case Q6_K ->
                codes(format, 6, Encodings::sixBits)
                        .zero(32)
                        .scaleAt(208)
                        .subBlocks(16)
                        .store(SUB_SCALES, I8, 16, (b, i) -> b.bits(192, 8, i))
                        .roundsBeforeCentring();
            case IQ4_NL ->
                codes(format, 4, (b, _, word) -> nibbles(b, 2, word))
                        .values(NON_LINEAR)
                        .scaleAt(0);
            case IQ4_XS ->
                codes(format, 4, (b, step, word) -> nibbles(b, 8, step.mul(4).add(word.mod(4)), word))
                        .values(NON_LINEAR)
                        .scaleAt(0)
                        .subBlocks(32)
                        .store(
                                SUB_SCALES,
                                I8,
                                8,
                                (b, i) -> centred(
                                        b.bits(4, 4, i),
                                        b.half(2).shiftRightUnsigned(i.mul(2)).and(3)));
            case MXFP4 ->
                codes(format, 4, (b, _, word) -> nibbles(b, 1, word))
                        .values(FP4)
                        .store(SCALES, U8, 1, (b, i) -> b.bits(0, 8, i))
                        .read(SCALES, (w, i) -> halfPowerOfTwo(w.stored(SCALES, i)));
            case IQ3_S -> GridEncodings.iq3S();
            case IQ3_XXS -> GridEncodings.iq3Xxs();
            case IQ2_S -> GridEncodings.iq2S();
            case IQ2_XS -> GridEncodings.iq2Xs();
            case IQ2_XXS -> GridEncodings.iq2Xxs();
            case IQ1_S -> GridEncodings.iq1S();
            case IQ1_M -> GridEncodings.iq1M();
            case F32, F16, BF16, INT8, BYTES -> throw new AssertionError(format);
        };
    }

    private static BlockEncoding codes(WeightFormat format, int bits, CodeLayout.FileCodes codes) {
        return new BlockEncoding(format, PackedCodes.of(bits, codes));
    }

    /** Sixteen bytes hold the first sixteen codes in their low nibbles, and the rest in their high ones. */
    private static Expr nibbles(FileBlock block, int at, Expr word) {
        return nibbles(block, at, word.mod(4), word);
    }

    private static Expr nibbles(FileBlock block, int at, Expr stored, Expr word) {
        return block.word(at, stored).shiftRightUnsigned(word.div(4).mul(4)).and(mask(4));
    }

    /** One word holds a bit for each code. */
    private static Expr fifths(FileBlock block, int at, Expr word) {
        return spread(block.word(at, Expr.of(0)).shiftRightUnsigned(word.mul(4)))
                .shiftLeft(4);
    }

    /** Returns the four lowest bits, a byte apart. */
    static Expr spread(Expr bits) {
        return bits.and(15).mul(0x00204081).and(ONES);
    }

    /** Thirty-two bytes hold so many bits of each code of several steps, the first step's lowest. */
    private static Expr sliced(FileBlock block, int at, int bits, Expr step, Expr word) {
        int steps = Byte.SIZE / bits;
        return block.word(at, step.div(steps).mul(8).add(word))
                .shiftRightUnsigned(step.mod(steps).mul(bits))
                .and(mask(bits));
    }

    /** Each half of a block has 64 bytes of nibbles, and 32 bytes with two more bits for each of its four steps. */
    private static Expr sixBits(FileBlock block, Expr step, Expr word) {
        Expr low = block.word(0, step.div(4).mul(16).add(step.mod(2).mul(8)).add(word))
                .shiftRightUnsigned(step.mod(4).div(2).mul(4));
        return low.and(mask(4)).or(sliced(block, 128, 2, step, word).shiftLeft(4));
    }

    /** Numbers of so many bits are dealt to some bytes in turn, from their low bits up. */
    private static Expr dealt(FileBlock block, int at, int bytes, int bits, Expr number) {
        return block.bits(at, 8, number.mod(bytes))
                .shiftRightUnsigned(number.div(bytes).mul(bits))
                .and((1 << bits) - 1);
    }

    /** Returns a sub-scale of four low bits and two high ones, which stand for 32 less. */
    private static Expr centred(Expr low, Expr high) {
        return low.or(high.shiftLeft(4)).sub(32);
    }

    private static BlockEncoding withSixBitFactors(BlockEncoding encoding) {
        return encoding.scaleAt(0)
                .offsetAt(2)
                .subBlocks(32)
                .store(SUB_SCALES, U8, 8, (b, i) -> sixOf(b, 4, 0, i))
                .store(SUB_OFFSETS, U8, 8, (b, i) -> sixOf(b, 8, 4, i));
    }

    /** The first four are the low bits of a byte each. The others have a nibble from byte 12 on, and those bytes' top bits. */
    private static Expr sixOf(FileBlock block, int at, int nibble, Expr number) {
        Expr own = block.bits(at, 8, number.mod(4));
        Expr split = block.bits(12, 8, number.mod(4))
                .shiftRightUnsigned(nibble)
                .and(15)
                .or(own.shiftRightUnsigned(6).shiftLeft(4));
        return select(number.lt(Expr.of(4)), own.and(63), split);
    }

    /** Returns 2 to the power of {@code exponent − 128}. The second bit pattern is the larger just for the two subnormal ones. */
    private static Expr halfPowerOfTwo(Expr exponent) {
        return exponent.sub(1).shiftLeft(23).max(exponent.add(1).shiftLeft(21)).fromBits();
    }
}
