package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;
import java.util.stream.IntStream;

/** {@link QuantizedMatmul} with weights that were packed once. Its inputs are the rows, their zero points, and those of the weights. */
record PackedMatmul(PackedWeights weights) implements TensorOp.Single {
    @Override
    public String name() {
        return "matmulQuantized";
    }

    @Override
    public String attributes() {
        return weights.toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        if (weights.format() != WeightFormat.BYTES) {
            throw invalid(name() + " takes weights that were packed as BYTES, not " + weights + ": use linear");
        }
        TensorType b = TensorType.of(ElementType.I8, Shapes.of(weights.inputs(), weights.outputs()));
        return new QuantizedMatmul().result(List.of(inputs.get(0), inputs.get(1), b, inputs.get(2)));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        // Codes from -64 to 64 cannot saturate a sum of two products.
        boolean narrow = IntStream.of(ofRows(BytePanels.RANGES).toIntArray()).allMatch(range -> range <= 128);
        QuantizedMatmul.Columns columns = new QuantizedMatmul.Columns(
                weights.view(BytePanels.CODES), narrow ? 1 : 0, ofRows(BytePanels.OFFSETS), ofRows(BytePanels.SUMS));
        return QuantizedMatmul.product(site, inputs.get(0), inputs.get(1), columns, inputs.get(2), result);
    }

    private View ofRows(String array) {
        View panels = weights.view(array);
        return panels.reshape(panels.size()).slice(0, 0, weights.outputs());
    }
}
