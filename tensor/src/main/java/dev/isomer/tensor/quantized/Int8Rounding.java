package dev.isomer.tensor.quantized;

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
import java.util.List;
import java.util.Map;

/**
 * Rounds either side of an {@link Int8Linear}. Each block gives {@link #WORDS} words of codes, and then the bits of its scale. Word
 * {@code j} holds the elements {@code j + 32i}, so no vector is transposed.
 *
 * <p>Activations are rounded as by {@link ActivationQuantizer}, and stored with 128 added. AVX2 sums their products in 16 bits, so
 * weights take the scale at which no four that meet in such a sum exceed 128 together, on either side of 0.
 */
public record Int8Rounding(ElementType type, boolean weights) implements KernelSpec {
    public static final int BLOCK = WeightFormat.INT8.blockLength();
    public static final int WORDS = BLOCK / Integer.BYTES;

    /** The words whose products share a 16-bit sum. */
    static final int RUN = 2;

    /** Rounding adds up to a half to each of the four. */
    private static final int LARGEST_SUM = 126;

    /** Returns the call on a dense matrix of whole blocks. Its result has a row for each block. */
    public KernelCall call(Site site, View x) {
        Size blocks = x.count().div(BLOCK);
        View y = site.temporary(TensorType.of(ElementType.I32, blocks, Size.constant(WORDS + 1)));
        return KernelCall.of(this, Map.of("x", x.reshape(new Size[] {blocks, Size.constant(BLOCK)}), "y", y), y);
    }

    @Override
    public String label() {
        return "round";
    }

    @Override
    public Algorithm algorithm() {
        Axis block = Axis.dynamic("block");
        Axis word = Axis.of("word", WORDS + 1);
        Input x = Input.of("x", type, List.of(block, Axis.of("place", BLOCK)));
        Stage scales = weights
                ? ActivationQuantizer.scales(block, sums(x, block), WORDS / RUN, LARGEST_SUM)
                : ActivationQuantizer.scales(x, block, BLOCK);
        Expr scale = scales.at(block);
        Expr codes = ActivationQuantizer.word(scale, i -> x.at(block, word.add(WORDS * i)));
        Expr stored = weights ? codes : codes.xor(BytePanels.TOP_BITS);
        return Algorithm.of(
                "round_int8", Stage.of("y", List.of(block, word), Expr.select(word.lt(WORDS), stored, scale.toBits())));
    }

    /** Returns, for each run of words, the bits of the largest sum of weights of one sign that share a half of those words. */
    private static Stage sums(Input x, Axis block) {
        Axis run = Axis.of("lane", WORDS / RUN);
        Axis half = Axis.of("half", 2);
        Expr above = Expr.of(0f);
        Expr below = Expr.of(0f);
        for (int i = 0; i < 2 * RUN; i++) {
            Expr weight = x.at(
                    block, half.mul(2).add(i / RUN).mul(WORDS).add(run.mul(RUN)).add(i % RUN));
            above = above.add(weight.max(0f));
            below = below.sub(weight.min(0f));
        }
        Expr bits = above.max(below).toBits();
        return Stage.of("peaks", List.of(block, run), Range.of(half).fold(Expr.of(0), most -> most.max(bits)));
    }
}
