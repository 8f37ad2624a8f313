package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;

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
        return QuantizedMatmul.product(
                site, inputs.get(0), inputs.get(1), ByteColumns.of(weights), inputs.get(2), result);
    }
}
