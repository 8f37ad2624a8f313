package dev.isomer.tensor.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.quantized.ExactDots;
import dev.isomer.tensor.sizes.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The right operand of an exact product of bytes, once it has been laid out as {@link BytePanels}.
 *
 * @param wordsInShort how many words of its codes can share a 16-bit sum
 */
record ByteColumns(View codes, int wordsInShort, View offsets, View sums) {
    /** The difference between a byte's signed and unsigned ranges. */
    private static final int SHIFT = 128;

    static final View ZERO = View.of(Tensor.copyOf(new int[1]));
    private static final View MIDDLE = View.of(Tensor.copyOf(new int[] {SHIFT}));

    static ByteColumns of(PackedWeights weights) {
        boolean narrow =
                IntStream.of(ofRows(weights, BytePanels.PEAKS).toIntArray()).allMatch(peak -> peak <= BytePanels.SMALL);
        return new ByteColumns(
                weights.view(BytePanels.CODES),
                narrow ? 1 : 0,
                ofRows(weights, BytePanels.OFFSETS),
                ofRows(weights, BytePanels.SUMS));
    }

    private static View ofRows(PackedWeights weights, String array) {
        View panels = weights.view(array);
        return panels.reshape(panels.size()).slice(0, 0, weights.outputs());
    }

    /** Lays out a matrix, which a graph does once if it is a constant. */
    static ByteColumns of(Site site, View b) {
        int lanes = Linear.panel(ElementType.I32);
        View offset = b.type() == ElementType.U8 ? MIDDLE : ZERO;
        long columns = b.shape(1);
        long panels = Math.ceilDiv(columns, lanes);
        long words = new BytePanels(WeightFormat.BYTES, columns, b.shape(0)).words();
        View codes = site.temporary(TensorType.of(ElementType.I32, Shapes.of(panels, words, lanes)));
        View sums = site.temporary(TensorType.of(ElementType.I32, Shapes.of(panels, 1, lanes)));
        QuantizedMatmul.layOut(site, b, offset.broadcastTo(columns), codes, sums);
        return new ByteColumns(codes, 0, offset, sums.reshape(-1).slice(0, 0, columns));
    }

    /** Returns what is added to the left operand's bytes, which the dots take unsigned. */
    static int toUnsigned(ElementType type) {
        return type == ElementType.U8 ? 0 : SHIFT;
    }

    ExactDots dots() {
        return new ExactDots(sums.shape(0), codes.shape(1), wordsInShort);
    }

    /** Returns the operands of a kernel that takes the {@link #dots}. */
    Map<String, View> operands(View x, View y) {
        return Map.of("x", x, BytePanels.CODES, codes, BytePanels.SUMS, sums, "y", y);
    }

    /**
     * Takes the zero points out of dots of so many terms.
     *
     * @param rowSums gives the sum of the left operand's terms in each dot
     */
    View corrected(Site site, View dots, ElementType left, int terms, View aZero, View bZero, Supplier<View> rowSums) {
        Elementwise correction = new Elementwise(new Correction(SHIFT - toUnsigned(left), terms), null);
        return areOffsets(bZero)
                ? correction.apply(site, dots, sums, aZero)
                : correction.apply(site, dots, sums, aZero, rowSums.get(), bZero, offsets);
    }

    /** Returns whether the codes are known to have these zero points taken off already, as symmetric weights have. */
    private boolean areOffsets(View zeros) {
        if (zeros.buffer().origin() != TensorBuffer.Origin.FIXED || !zeros.isConstant() || zeros.rank() > 1) {
            return false;
        }
        long columns = sums.shape(0);
        return Arrays.equals(
                zeros.broadcastTo(columns).toIntArray(),
                offsets.broadcastTo(columns).toIntArray());
    }

    /** The dots are sums of {@code (a - down)(b - offset)}, and the result is that of {@code (a - aZero)(b - bZero)}. */
    private record Correction(int down, int terms) implements Pointwise {
        @Override
        public String op() {
            return "correct";
        }

        @Override
        public Expr of(List<Expr> operands) {
            Expr aZero = operands.get(2);
            Expr centred = operands.getFirst().sub(operands.get(1).mul(aZero.sub(down)));
            if (operands.size() == 3) {
                return centred;
            }
            Expr byRow = operands.get(3).sub(aZero.mul(terms));
            return centred.sub(byRow.mul(operands.get(4).sub(operands.get(5))));
        }

        @Override
        public ScalarType result(List<TensorType> operands) {
            return ScalarType.I32;
        }
    }
}
