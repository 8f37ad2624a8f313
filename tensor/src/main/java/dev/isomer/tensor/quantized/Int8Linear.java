package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.ProductAxes;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.kernel.Stacking;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The product of {@linkplain ActivationQuantizer rounded} rows with {@link WeightFormat#INT8} weights. Within a block the sum is exact.
 * It is multiplied by both sides' scales, and added in block order.
 */
public record Int8Linear(BytePanels weights, @Nullable Stacking stacking, boolean paired) implements ProductSpec {
    /** The largest magnitude of a weight. Two products of more than seven bits with eight would saturate AVX2's 16-bit sum. */
    private static final int LARGEST = 63;

    /** The code of a weight of 0. */
    private static final int ZERO = LARGEST + 1;

    private static final int BLOCK = WeightFormat.INT8.blockLength();
    private static final int BLOCK_WORDS = BLOCK / Integer.BYTES;

    /** Returns the rounding of weights. Its words become {@link #codes}. */
    public static ActivationQuantizer weightRounding(ElementType type) {
        return new ActivationQuantizer(type, BLOCK, BLOCK, LARGEST);
    }

    /** Adds {@link #ZERO} to each signed byte of a word. */
    public static Expr codes(Expr rounded) {
        return rounded.xor(ZERO * 0x01010101).and(0x7f7f7f7f);
    }

    /** Returns the call that takes so many {@code inputRows} from the results of {@code rounded}, and writes {@code result}, which is dense. */
    public KernelCall call(Map<String, View> packed, KernelCall rounded, Size inputRows, View result) {
        return KernelCall.of(
                this, QuantizedLinear.operands(packed, rounded, inputRows, weights.blocks(), result), result);
    }

    @Override
    public Algorithm algorithm() {
        ProductAxes axes = new ProductAxes(weights.outputs(), stacking);
        Axis block = Axis.of("block", weights.blocks());
        Axis one = Axis.of("one", 1);
        Expr m = axes.inputRow;
        Input x = Input.i32("x_codes", axes.inputRows, block, Axis.of("word", BLOCK_WORDS));
        Expr xSum = Input.i32("x_sums", axes.inputRows, block, one).at(m, block, 0);
        Expr xScale = Input.f32("x_scales", axes.inputRows, block, one).at(m, block, 0);
        Axis panels = Axis.of("panels", Math.ceilDiv(weights.outputs(), PANEL));
        Expr panel = axes.panel(axes.n.div(PANEL), PANEL);
        Expr row = axes.n.mod(PANEL);
        List<Stage> products = new ArrayList<>();
        for (String suffix : suffixes()) {
            Input w = BytePanels.codes(
                    BytePanels.CODES + suffix, panels, Axis.of("words", weights.words()), ZERO + LARGEST);
            Expr wScale = Input.f32(BytePanels.SCALES + suffix, panels, block, Axis.of("row", PANEL))
                    .at(panel, block, row);
            Expr dot = BytePanels.dot(
                    xSum.mul(-ZERO),
                    BLOCK_WORDS,
                    word -> w.at(panel, block.mul(BLOCK_WORDS).add(word), row),
                    word -> x.at(m, block, word));
            products.add(axes.result(
                    "y" + suffix,
                    Range.of(block).fold(Expr.of(0f), y -> Expr.fma(dot.toFloat(), wScale.mul(xScale), y))));
        }
        return Algorithm.of("linear_int8", products.toArray(Stage[]::new));
    }

    @Override
    public long terms() {
        return weights.inputs();
    }

    @Override
    public Int8Linear asPair() {
        return new Int8Linear(weights, stacking, true);
    }

    @Override
    public boolean isWeights(String operand) {
        return operand.equals(BytePanels.CODES) || operand.equals(BytePanels.SCALES);
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
