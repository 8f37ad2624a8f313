package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.CodeLayout.STEP;
import static dev.isomer.tensor.quantized.CodeLayout.WORDS;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.ProductAxes;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Takes the dot of two words by one 64-bit multiplication, for a machine without vectors. Stages spread each word's codes over four
 * 16-bit fields, a row's in reverse, so that the top field of a product is their dot. Nothing is then unpacked within the sum.
 */
final class SpreadCodes {
    private static final int CODES = Integer.BYTES;
    private static final int TOP = Long.SIZE - Short.SIZE;

    private final BlockEncoding encoding;
    private final ProductAxes axes;
    private final Axis block;
    private final Axis word;
    private final Stage rows;

    /** @param rowWords gives each word of a rounded row's block */
    SpreadCodes(Planes planes, ProductAxes axes, Axis block, UnaryOperator<Expr> rowWords) {
        this.encoding = planes.encoding();
        this.axes = axes;
        this.block = block;
        this.word = Axis.of("word", (long) planes.steps() * WORDS);
        Expr unsigned = rowWords.apply(word).xor(0x80808080);
        this.rows = Stage.of("x_spread", List.of(axes.m, block, word), spread(unsigned, 128, true));
    }

    /** Returns whether a format's codes are so small that a field holds the dot of a word. */
    static boolean suits(BlockEncoding encoding) {
        return wordsInField(encoding) > 0;
    }

    /** Returns how many words' dots a field can sum, as a power of two. A rounded row's codes are within ±127. */
    private static int wordsInField(BlockEncoding encoding) {
        int magnitude = Math.max(encoding.zero(), encoding.largest() - encoding.zero());
        return Integer.highestOneBit(Short.MAX_VALUE / (CODES * Byte.MAX_VALUE * magnitude));
    }

    private static Expr spread(Expr bytes, int zero, boolean reversed) {
        Expr all = Expr.of(0).to(ScalarType.I64);
        for (int i = 0; i < CODES; i++) {
            Expr code = bytes.shiftRightUnsigned(i * Byte.SIZE).and(0xff).sub(zero);
            all = all.add(code.to(ScalarType.I64).shiftLeft(Short.SIZE * (reversed ? CODES - 1 - i : i)));
        }
        return all;
    }

    /** Returns the dot product of a block, with the zero taken off and the sub-scales applied. */
    Expr dot(Planes.Reader w, String suffix) {
        Function<List<Expr>, Expr> weights = axes.stage(
                "spread" + suffix,
                List.of(block, word, axes.n),
                spread(w.word(word.div(WORDS), word.mod(WORDS)), encoding.zero(), false));
        int scaledTogether = (encoding.subLength() == 0 ? STEP : encoding.subLength()) / CODES;
        int length = Math.min(wordsInField(encoding), scaledTogether);
        Axis run = Axis.of("run", word.extent().div(length));
        Axis term = Axis.of("term", length);
        Expr at = run.mul(length).add(term);
        Expr product = rows.at(axes.m, block, at).mul(weights.apply(List.of(block, at, axes.n)));
        // The lower fields start at half their range, so they never borrow from the top one.
        Expr fields = Range.of(term).fold(Expr.of(1).to(ScalarType.I64).shiftLeft(TOP - 1), sum -> sum.add(product));
        Expr dot = fields.shiftRight(TOP).to(ScalarType.I32);
        Expr scaled =
                encoding.subLength() == 0 ? dot : dot.mul(w.at(Plane.SUB_SCALES, run.div(scaledTogether / length)));
        return Range.of(run).fold(Expr.of(0), total -> total.add(scaled));
    }
}
