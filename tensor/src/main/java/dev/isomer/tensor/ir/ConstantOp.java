package dev.isomer.tensor.ir;

import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;

/** A tensor that exists already. A view of it may have symbolic sizes. */
public record ConstantOp(View tensor) implements TensorOp.Single {
    @Override
    public String name() {
        return "constant";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        return tensor.signature();
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        return tensor;
    }
}
