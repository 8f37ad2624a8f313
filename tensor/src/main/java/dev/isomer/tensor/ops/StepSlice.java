package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** Every {@code step}th index of an axis. It is lowered to strides. */
record StepSlice(int axis, long step) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "slice";
    }

    @Override
    public String attributes() {
        return "axis " + axis + " step " + step;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        if (step < 1) {
            throw invalid("slice takes a positive step, not " + step + ": flip a slice to go backwards");
        }
        TensorType x = inputs.getFirst();
        return x.with(Shapes.with(x.shape(), x.dimension(axis), x.dim(axis).ceilDiv(step)));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        Size stride = x.step(axis).times(result.dim(axis).isTrivial() ? 1 : step);
        return x.restrided(result.shape(), Shapes.with(x.steps(), result.dimension(axis), stride));
    }

    @Override
    public HloValue translate(HloInputs in) {
        return in.stored(0).slice(axis, 0, in.result().dim(axis).value(), step);
    }
}
