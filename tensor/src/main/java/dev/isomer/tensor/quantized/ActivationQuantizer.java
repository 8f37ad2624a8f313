package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * Rounds activations to 8 bits, in blocks. A block's scale is its largest magnitude over 127, and a code is the value times
 * the scale's reciprocal, rounded to even. A block whose magnitudes are all below 2⁻¹¹⁹ has a scale of 0, and one with
 * an infinity or a NaN a scale of NaN. Their codes are 0.
 *
 * @param group the codes in each of the sums that offsets are multiplied by. A block with several has two to a word.
 */
public record ActivationQuantizer(ElementType type, int length, int group) implements KernelSpec {
    private static final float TINY = 0x1p-119f;

    /** Adding this leaves a small float's nearest even integer in the low bits. */
    private static final float ROUNDER = 0x1.8p23f;

    /** Returns the rounding that a product with this format takes. */
    public static ActivationQuantizer of(ElementType type, WeightFormat format) {
        int subLength = BlockEncoding.of(format).subLength();
        return new ActivationQuantizer(type, format.blockLength(), subLength == 0 ? CodeLayout.STEP : subLength);
    }

    /** Returns the words that hold a block's sums. */
    int sumWords() {
        return Math.ceilDiv(length / group, 2);
    }

    /** Returns the call on a dense matrix. Its operands {@code codes}, {@code scales} and {@code sums} hold block after block. */
    public KernelCall call(Site site, View x) {
        Size blocks = x.count().div(length);
        View codes = site.temporary(TensorType.of(ElementType.I32, blocks.times(length / 4)));
        View scales = site.temporary(TensorType.of(ElementType.F32, blocks));
        View sums = site.temporary(TensorType.of(ElementType.I32, blocks.times(sumWords())));
        View rows = x.reshape(new Size[] {blocks, Size.constant(length)});
        View fours = x.reshape(new Size[] {blocks.times(length / 4), Size.constant(4)});
        return KernelCall.of(
                this, Map.of("x", rows, "fours", fours, "codes", codes, "scales", scales, "sums", sums), codes);
    }

    @Override
    public String label() {
        return "round";
    }

    @Override
    public List<String> outputs() {
        return List.of("scales", "codes", "sums");
    }

    /** The codes and the sums have one axis each, so that their vectors are full however short a block is. */
    @Override
    public Algorithm algorithm() {
        Axis block = Axis.dynamic("block");
        Stage scales = scales(Input.of("x", type, List.of(block, Axis.of("place", length))), block, length);

        Axis word = Axis.of("word", block.extent().mul(length / 4));
        Input fours = Input.of("fours", type, List.of(word, Axis.of("four", 4)));
        Stage codes = Stage.of(
                "codes", List.of(word), word(scales.at(word.div(length / 4)), i -> fours.at(word, Expr.of(i))));

        Axis sum = Axis.of("sum", block.extent().mul(sumWords()));
        Expr sums = length == group
                ? total(codes, sum)
                : total(codes, sum.mul(2))
                        .and(0xffff)
                        .or(total(codes, sum.mul(2).add(1)).shiftLeft(16));
        return Algorithm.of("round", scales, codes, Stage.of("sums", List.of(sum), sums));
    }

    /** Returns the codes of four values. */
    static Expr word(Expr scale, IntFunction<Expr> values) {
        Expr factor = select(scale.gt(Expr.of(0f)), Expr.of(1f).div(scale), Expr.of(0f));
        Expr four = Expr.of(0);
        for (int i = 0; i < 4; i++) {
            four = four.or(
                    values.apply(i).mul(factor).add(ROUNDER).toBits().and(0xff).shiftLeft(8 * i));
        }
        return four;
    }

    /** Returns the scale of each row of {@code x}, which is a block of so many values. */
    static Stage scales(Input x, Axis block, int length) {
        int lanes = length == CodeLayout.STEP ? 8 : 16;
        Axis lane = Axis.of("lane", lanes);
        Axis turn = Axis.of("turn", length / lanes);
        // As integers, magnitudes keep their order, and NaN comes above infinity.
        Expr magnitude = x.at(block, turn.mul(lanes).add(lane)).toBits().and(Integer.MAX_VALUE);
        Stage peaks =
                Stage.of("peaks", List.of(block, lane), Range.of(turn).fold(Expr.of(0), most -> most.max(magnitude)));
        return scales(block, peaks, lanes, Byte.MAX_VALUE);
    }

    /** Returns the scales at which the greatest of a block's {@code peaks}, which are the bits of floats, has the code {@code largest}. */
    static Stage scales(Axis block, Stage peaks, int lanes, int largest) {
        Expr bits = peaks.at(block, Expr.of(0));
        for (int i = 1; i < lanes; i++) {
            bits = bits.max(peaks.at(block, Expr.of(i)));
        }
        Expr peak = bits.fromBits();
        Expr finite = select(peak.lt(Expr.of(TINY)), Expr.of(0f), peak.div((float) largest));
        return Stage.of(
                "scales",
                List.of(block),
                select(peak.lt(Expr.of(Float.POSITIVE_INFINITY)), finite, Expr.of(Float.NaN)));
    }

    private Expr total(Stage codes, Expr number) {
        List<Expr> words = new ArrayList<>();
        for (int i = 0; i < group / 4; i++) {
            words.add(codes.at(number.mul(group / 4).add(i)));
        }
        return Expr.dotBytes(Collections.nCopies(words.size(), Expr.of(0x01010101)), words, Expr.of(1));
    }
}
