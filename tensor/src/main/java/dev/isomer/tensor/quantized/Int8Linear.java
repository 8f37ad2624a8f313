package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Int8Rounding.WORDS;
import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.ProductAxes;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.kernel.Stacking;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The product of {@linkplain Int8Rounding rounded} rows with {@link WeightFormat#INT8} weights. Within a block the sum is exact.
 * It is multiplied by both sides' scales, and added in block order.
 */
public record Int8Linear(BytePanels weights, @Nullable Stacking stacking, boolean paired) implements ProductSpec {
    /** Returns the call that takes so many {@code inputRows} from {@code rounded}, and writes {@code result}, which is dense. */
    public KernelCall call(Map<String, View> packed, View rounded, Size inputRows, View result) {
        Map<String, View> operands = new HashMap<>(packed);
        operands.put("x", rounded.reshape(new Size[] {inputRows, Size.constant(weights.blocks()), rounded.dim(1)}));
        Size rows = Shapes.count(Shapes.ending(result.extents(), 1));
        operands.put("y", result.reshape(new Size[] {rows, result.dim(-1)}));
        return KernelCall.of(this, operands, result);
    }

    @Override
    public Algorithm algorithm() {
        return form(false);
    }

    @Override
    public List<Algorithm> forms(Backend target) {
        return List.of(form(BytePanels.takesSigned(target)));
    }

    private Algorithm form(boolean signed) {
        ProductAxes axes = new ProductAxes(weights.outputs(), stacking);
        Axis block = Axis.of("block", weights.blocks());
        Expr m = axes.inputRow;
        Input rounded = Input.i32("x", axes.inputRows, block, Axis.of("place", WORDS + 1));
        Source x = BytePanels.rows(rounded, List.of(axes.inputRows, block, Axis.of("word", WORDS)), signed);
        Expr xScale = rounded.at(m, block, WORDS).fromBits();
        Axis panels = Axis.of("panels", Math.ceilDiv(weights.outputs(), PANEL));
        Axis rows = Axis.of("row", PANEL);
        Expr panel = axes.panel(axes.n.div(PANEL), PANEL);
        Expr row = axes.n.mod(PANEL);
        List<Stage> products = new ArrayList<>();
        for (String suffix : suffixes()) {
            Input w = BytePanels.codes(
                    BytePanels.CODES + suffix, panels, Axis.of("words", weights.words()), Int8Rounding.RUN);
            Expr wScale =
                    Input.f32(BytePanels.SCALES + suffix, panels, block, rows).at(panel, block, row);
            Expr dot = BytePanels.dot(
                    signed,
                    WORDS,
                    word -> w.at(panel, block.mul(WORDS).add(word), row),
                    Input.i32(BytePanels.SUMS + suffix, panels, block, rows).at(panel, block, row),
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
        return operand.startsWith(BytePanels.CODES);
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
