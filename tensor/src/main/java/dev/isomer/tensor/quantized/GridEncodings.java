package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.U16;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.quantized.CodeLayout.ONES;
import static dev.isomer.tensor.quantized.Plane.HIGH;
import static dev.isomer.tensor.quantized.Plane.SCALES;
import static dev.isomer.tensor.quantized.Plane.SIGNS;
import static dev.isomer.tensor.quantized.Plane.SUB_SCALES;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.WeightFormat;
import java.util.List;
import java.util.function.IntFunction;

/**
 * The formats whose codes come from a {@linkplain GridCodes grid}. Their values and sub-scales are made integers, and the scale a
 * power of two smaller to match, which rounds nothing. A stored sub-scale {@code s} stands for {@code 2s + 1}.
 *
 * <p>A step's signs are packed in a word. Those of its {@code e}th eight codes are at bits {@code e} and {@code e + 4} of each byte,
 * placed as the {@link Codebook} places the codes. Where a file gives seven signs of eight, an even number are negative. The top four
 * bits of the word are then spare, and hold something else.
 */
final class GridEncodings {
    private static final int STEPS = 8;
    private static final int SIGN = 8 * ONES;
    private static final int SPARE = 28;
    private static final int[] IQ2_LEVELS = {8, 25, 43};

    /** Eight times −1, 0 and 1, plus an eighth; and where the sign is set, less an eighth. */
    private static final int[] IQ1_VALUES = {-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7, 0, 0, 0, 0, 0};

    private GridEncodings() {}

    /** After the scale: the indices' low bytes, their ninth bits, the signs, and the sub-scales. */
    static BlockEncoding iq3S() {
        GridCodes codes = new GridCodes(
                Codebook.of("IQ3_S", 4),
                (b, i) -> b.word(2, i),
                List.of(perStep(HIGH, U8, (b, step) -> b.bits(66, 8, step)), allSigns(74)),
                (w, step, run) -> w.stored(HIGH, step).shiftRightUnsigned(run).and(1),
                GridEncodings::signs);
        return withNibbles(new BlockEncoding(WeightFormat.IQ3_S, codes), 32, (b, i) -> b.bits(106, 8, i))
                .values(signed(1, 3, 5, 7, 9, 11, 13, 15))
                .scaleAt(0);
    }

    /** After the scale: the indices, and for each step a word of signs and a sub-scale. */
    static BlockEncoding iq3Xxs() {
        return smallest(WeightFormat.IQ3_XXS, 4, (b, i) -> b.word(2, i), (b, step) -> b.word(66, step))
                .values(signed(4, 12, 20, 28, 36, 44, 52, 62))
                .read(SCALES, over(4));
    }

    /** After the scale: the indices' low bytes, the signs, two more bits of each index, and the sub-scales. */
    static BlockEncoding iq2S() {
        GridCodes codes = new GridCodes(
                Codebook.of("IQ2_S", 8),
                (b, i) -> b.word(2, i),
                List.of(perStep(HIGH, U8, (b, step) -> b.bits(66, 8, step)), allSigns(34)),
                (w, step, run) ->
                        w.stored(HIGH, step).shiftRightUnsigned(run.mul(2)).and(3),
                GridEncodings::signs);
        return withNibbles(new BlockEncoding(WeightFormat.IQ2_S, codes), 16, (b, i) -> b.bits(74, 8, i))
                .values(signed(IQ2_LEVELS))
                .scaleAt(0)
                .read(SCALES, over(8));
    }

    /** After the scale: for each run an index of nine bits and seven signs, and then the sub-scales. */
    static BlockEncoding iq2Xs() {
        Runs runs = (b, step, run) -> b.bits(2, 16, step.mul(4).add(run));
        GridCodes codes = new GridCodes(
                Codebook.of("IQ2_XS", 8),
                (b, step) -> joined(8, run -> runs.at(b, step, run).and(0xff)),
                List.of(perStep(
                        SIGNS,
                        I32,
                        (b, step) -> packedSigns(run -> runs.at(b, step, run).shiftRightUnsigned(9))
                                .or(joined(
                                                1,
                                                run -> runs.at(b, step, run)
                                                        .shiftRightUnsigned(8)
                                                        .and(1))
                                        .shiftLeft(SPARE)))),
                (w, step, run) ->
                        w.stored(SIGNS, step).shiftRightUnsigned(run.add(SPARE)).and(1),
                GridEncodings::evenSigns);
        return withNibbles(new BlockEncoding(WeightFormat.IQ2_XS, codes), 16, (b, i) -> b.bits(66, 8, i))
                .values(signed(IQ2_LEVELS))
                .scaleAt(0)
                .read(SCALES, over(8));
    }

    /** After the scale, each step has a word of indices, and one of signs and a sub-scale. */
    static BlockEncoding iq2Xxs() {
        return smallest(
                        WeightFormat.IQ2_XXS,
                        8,
                        (b, step) -> b.word(2, step.mul(2)),
                        (b, step) -> b.word(6, step.mul(2)))
                .values(signed(IQ2_LEVELS))
                .read(SCALES, over(8));
    }

    /** After the scale: the indices' low bytes, and for each step three more bits of each index, a sub-scale of three, and a sign. */
    static BlockEncoding iq1S() {
        GridCodes codes = new GridCodes(
                Codebook.of("IQ1", 8),
                (b, i) -> b.word(2, i),
                List.of(perStep(HIGH, U16, (b, step) -> b.bits(34, 16, step))),
                (w, step, run) ->
                        w.stored(HIGH, step).shiftRightUnsigned(run.mul(3)).and(7),
                (w, step, _) -> signOfAll(w.stored(HIGH, step), Expr.of(15)));
        return new BlockEncoding(WeightFormat.IQ1_S, codes)
                .values(IQ1_VALUES)
                .scaleAt(0)
                .read(SCALES, over(8))
                .subBlocks(32)
                .read(
                        SUB_SCALES,
                        (w, step) ->
                                odd(w.stored(HIGH, step).shiftRightUnsigned(12).and(7)));
    }

    /**
     * The indices' low bytes, and for each run three more bits and a sign. Then come four times 16 bits, each with four sub-scales
     * of three bits and a quarter of the scale.
     */
    static BlockEncoding iq1M() {
        GridCodes codes = new GridCodes(
                Codebook.of("IQ1", 8),
                (b, i) -> b.word(0, i),
                List.of(perStep(HIGH, U16, (b, step) -> b.bits(32, 16, step))),
                (w, step, run) ->
                        w.stored(HIGH, step).shiftRightUnsigned(run.mul(4)).and(7),
                (w, step, word) ->
                        signOfAll(w.stored(HIGH, step), word.div(2).mul(4).add(3)));
        PlaneSpec.Items subScales = (b, step) -> {
            Expr both =
                    b.bits(48, 16, step.div(2)).shiftRightUnsigned(step.mod(2).mul(6));
            return both.and(0x07).or(both.shiftLeft(1).and(0x70));
        };
        return withNibbles(new BlockEncoding(WeightFormat.IQ1_M, codes), 16, subScales)
                .values(IQ1_VALUES)
                .store(SCALES, F16, 1, (b, _) -> joined(4, quarter -> b.bits(48, 4, Expr.of(4 * quarter + 3))))
                .read(SCALES, over(8));
    }

    private interface Runs {
        Expr at(FileBlock block, Expr step, int run);
    }

    /** Returns a format whose indices are bytes. A word of each step has four times seven signs, and the sub-scale on top. */
    private static BlockEncoding smallest(
            WeightFormat format, int run, PlaneSpec.Items indices, PlaneSpec.Items words) {
        PlaneSpec signs = perStep(SIGNS, I32, (b, step) -> {
            Expr word = words.at(b, step);
            return packedSigns(eight -> word.shiftRightUnsigned(7 * eight).and(0x7f))
                    .or(word.and(-1 << SPARE));
        });
        GridCodes codes = new GridCodes(
                Codebook.of(format.name(), run),
                indices,
                List.of(signs),
                (_, _, _) -> Expr.of(0),
                GridEncodings::evenSigns);
        return new BlockEncoding(format, codes)
                .scaleAt(0)
                .subBlocks(32)
                .read(SUB_SCALES, (w, step) -> odd(w.stored(SIGNS, step).shiftRightUnsigned(SPARE)));
    }

    /** Adds a sub-scale for every so many codes, two to each of these bytes. */
    private static BlockEncoding withNibbles(BlockEncoding encoding, int subLength, PlaneSpec.Items bytes) {
        return encoding.subBlocks(subLength)
                .store(SUB_SCALES, U8, encoding.count(SUB_SCALES) / 2, bytes)
                .read(
                        SUB_SCALES,
                        (w, i) -> odd(w.stored(SUB_SCALES, i.div(2))
                                .shiftRightUnsigned(i.mod(2).mul(4))
                                .and(15)));
    }

    private static Expr odd(Expr subScale) {
        return subScale.shiftLeft(1).or(Expr.of(1));
    }

    private static BlockEncoding.Factor over(int divisor) {
        return (w, i) -> w.stored(SCALES, i).mul(1f / divisor);
    }

    /** Returns the sixteen values of codes that are one of these levels and a sign. */
    private static int[] signed(int... levels) {
        int[] values = new int[16];
        for (int i = 0; i < levels.length; i++) {
            values[i] = levels[i];
            values[8 + i] = -levels[i];
        }
        return values;
    }

    private static PlaneSpec perStep(Plane plane, ElementType type, PlaneSpec.Items content) {
        return PlaneSpec.of(plane, type, STEPS, 1, content);
    }

    /** Returns four numbers, so many bits apart. */
    private static Expr joined(int bits, IntFunction<Expr> numbers) {
        Expr all = numbers.apply(0);
        for (int i = 1; i < 4; i++) {
            all = all.or(numbers.apply(i).shiftLeft(i * bits));
        }
        return all;
    }

    /** Returns the plane of signs, where a file has a bit for each code from a byte on. */
    private static PlaneSpec allSigns(int at) {
        return perStep(
                SIGNS, I32, (b, step) -> packedSigns(eight -> b.word(at, step).shiftRightUnsigned(8 * eight)));
    }

    /** Returns a step's word of signs, given each eight in the low byte of a word. */
    private static Expr packedSigns(IntFunction<Expr> eights) {
        return joined(1, eight -> {
            Expr bits = eights.apply(eight);
            return Encodings.spread(bits)
                    .or(Encodings.spread(bits.shiftRightUnsigned(4)).shiftLeft(4));
        });
    }

    private static Expr signs(Planes.Reader w, Expr step, Expr word) {
        return signsOf(w.stored(SIGNS, step), word);
    }

    private static Expr evenSigns(Planes.Reader w, Expr step, Expr word) {
        Expr given = w.stored(SIGNS, step).and(~(-1 << SPARE));
        Expr parity = given;
        for (int shift = 16; shift >= 4; shift /= 2) {
            parity = parity.xor(parity.shiftLeft(shift));
        }
        return signsOf(given.or(parity.and(-1 << SPARE)), word);
    }

    private static Expr signsOf(Expr packed, Expr word) {
        return packed.shiftLeft(Expr.of(3).sub(word.div(2)))
                .shiftRightUnsigned(word.mod(2).mul(4))
                .and(SIGN);
    }

    /** Returns one bit as the sign of all four codes. */
    private static Expr signOfAll(Expr bits, Expr place) {
        return bits.shiftLeft(Expr.of(31).sub(place)).shiftRight(31).and(SIGN);
    }
}
