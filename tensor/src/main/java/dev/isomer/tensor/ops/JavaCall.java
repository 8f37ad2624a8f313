package dev.isomer.tensor.ops;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;

/** A user's Java code as an op. It is no kernel, so lowering keeps it as it is. */
public record JavaCall(String name, Graph.JavaOp body, TensorType type) implements TensorOp.Single {
    @Override
    public TensorType result(List<TensorType> inputs) {
        return type;
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        return site.result(result, false);
    }
}
