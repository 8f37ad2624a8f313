package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.WeightFormat;
import java.util.function.UnaryOperator;

/**
 * A quantized format, as expressions that read one of its blocks. The weight of a code is {@code scale × subScale × (code
 * − zero) + offset × subOffset}, without the parts that the format lacks. A block has a <em>step</em> for every 32 codes.
 *
 * @param bits those of a code
 * @param subLength the codes that share a sub-scale, or 0
 * @param scaleAt the byte at which the f16 scale lies
 * @param offsetAt the same for the f16 offset, or −1. It is subtracted where there are sub-offsets.
 */
record BlockEncoding(int bits, int zero, int subLength, int scaleAt, int offsetAt, Codes codes) {
    static final int STEP = 32;
    private static final int NIBBLES = 0x0f0f0f0f;

    /** The bytes of one block in a file, as elements of {@code width} bytes: 4 where blocks are aligned for that, and else 2. */
    record Block(UnaryOperator<Expr> elements, int width) {
        Expr word(int at, Expr words) {
            Expr first = words.mul(4 / width).add(at / width);
            return width == 4
                    ? elements.apply(first)
                    : elements.apply(first).or(elements.apply(first.add(1)).shiftLeft(16));
        }

        /** Returns a word whose low half is the one at a byte. */
        Expr half(int at) {
            return elements.apply(Expr.of(at / width)).shiftRightUnsigned(at % width * 8);
        }

        Expr unsignedByte(int at, Expr bytes) {
            return elements.apply(bytes.div(width).add(at / width))
                    .shiftRightUnsigned(bytes.mod(width).mul(8))
                    .and(0xff);
        }
    }

    /** Gives a word whose bytes are the codes from {@code 4 × word} of a step. */
    interface Codes {
        Expr at(Block block, Expr step, Expr word);
    }

    static BlockEncoding of(WeightFormat format) {
        return switch (format) {
            case Q8_0 ->
                new BlockEncoding(
                        8, 128, 0, 0, -1, (b, _, word) -> b.word(2, word).xor(Expr.of(0x80808080)));
            case Q4_0 -> new BlockEncoding(4, 8, 0, 0, -1, (b, _, word) -> nibbles(b, 2, word));
            case Q4_1 -> new BlockEncoding(4, 0, 0, 0, 2, (b, _, word) -> nibbles(b, 4, word));
            case Q5_0 ->
                new BlockEncoding(
                        5, 16, 0, 0, -1, (b, _, word) -> nibbles(b, 6, word).or(fifths(b, 2, word)));
            case Q5_1 ->
                new BlockEncoding(
                        5, 0, 0, 0, 2, (b, _, word) -> nibbles(b, 8, word).or(fifths(b, 4, word)));
            case Q4_K -> new BlockEncoding(4, 0, 32, 0, 2, (b, step, word) -> pairedNibbles(b, 16, step, word));
            case Q5_K ->
                new BlockEncoding(
                        5,
                        0,
                        32,
                        0,
                        2,
                        (b, step, word) -> pairedNibbles(b, 48, step, word)
                                .or(b.word(16, word)
                                        .shiftRightUnsigned(step)
                                        .and(0x01010101)
                                        .shiftLeft(4)));
            case Q6_K -> new BlockEncoding(6, 32, 16, 208, -1, BlockEncoding::sixBits);
            case F32, F16, BF16 -> throw new AssertionError(format);
        };
    }

    /** Sixteen bytes hold the first sixteen codes in their low nibbles, and the rest in their high ones. */
    private static Expr nibbles(Block block, int at, Expr word) {
        return block.word(at, word.mod(4))
                .shiftRightUnsigned(word.div(4).mul(4))
                .and(NIBBLES);
    }

    /** One word holds a bit for each code. The product moves four of them a byte apart. */
    private static Expr fifths(Block block, int at, Expr word) {
        return block.word(at, Expr.of(0))
                .shiftRightUnsigned(word.mul(4))
                .and(15)
                .mul(0x00204081)
                .and(0x01010101)
                .shiftLeft(4);
    }

    /** Thirty-two bytes hold one step in their low nibbles, and the next in their high ones. */
    private static Expr pairedNibbles(Block block, int at, Expr step, Expr word) {
        return block.word(at, step.div(2).mul(8).add(word))
                .shiftRightUnsigned(step.mod(2).mul(4))
                .and(NIBBLES);
    }

    /** Each half of a block has 64 bytes of nibbles, and 32 bytes with two more bits for each of its four steps. */
    private static Expr sixBits(Block block, Expr step, Expr word) {
        Expr half = step.div(4);
        Expr low = block.word(0, half.mul(16).add(step.mod(2).mul(8)).add(word))
                .shiftRightUnsigned(step.mod(4).div(2).mul(4));
        Expr high = block.word(128, half.mul(8).add(word))
                .shiftRightUnsigned(step.mod(4).mul(2));
        return low.and(NIBBLES).or(high.and(0x03030303).shiftLeft(4));
    }

    /** Returns a sub-scale: a signed byte beside 16 codes, and six bits beside 32. */
    Expr subScale(Block block, Expr number) {
        return subLength < STEP ? block.unsignedByte(192, number) : sixOf(block, 4, 0, number);
    }

    Expr subOffset(Block block, Expr number) {
        return sixOf(block, 8, 4, number);
    }

    /** The first four are the low bits of a byte each. The others have a nibble from byte 12 on, and those bytes' top bits. */
    private static Expr sixOf(Block block, int at, int nibble, Expr number) {
        Expr own = block.unsignedByte(at, number.mod(4));
        Expr split = block.unsignedByte(12, number.mod(4))
                .shiftRightUnsigned(nibble)
                .and(15)
                .or(own.shiftRightUnsigned(6).shiftLeft(4));
        return select(number.lt(Expr.of(4)), own.and(63), split);
    }
}
