package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;

/** Writes its second input over its first, which is a state or a view of one. It converts and broadcasts. */
public record StateUpdate() implements TensorOp {
    @Override
    public String name() {
        return "update";
    }

    @Override
    public List<Integer> writes() {
        return List.of(0);
    }

    @Override
    public List<TensorType> results(List<TensorType> inputs) {
        TensorType state = inputs.getFirst();
        TensorType value = inputs.getLast();
        if (!Shapes.broadcastsTo(value.shape(), state.shape()) || state.isFloat() != value.isFloat()) {
            throw invalid("a state " + state + " cannot be updated with " + value);
        }
        return List.of();
    }

    @Override
    public List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
        View state = inputs.getFirst();
        View value = inputs.getLast().buffer().equals(state.buffer()) ? site.copy(inputs.getLast()) : inputs.getLast();
        site.submit(Elementwise.call(Formula.CONVERT, List.of(value), state));
        return List.of();
    }
}
