package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** A tensor with some of its axes reversed. Strides are never negative, so that takes a copy. */
record Flip(List<Integer> axes) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "flip";
    }

    @Override
    public String attributes() {
        return "axes " + axes;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        return inputs.getFirst();
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> all = kernel.axes(result.shape());
        Expr[] index = Axes.index(all);
        for (int d : axes) {
            index[d] = all.get(d).extent().sub(1).sub(index[d]);
        }
        View x = inputs.getFirst();
        return kernel.resultLike(x, all, kernel.input(x, all).clampedAt(index));
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.stored(0);
        return axes.isEmpty() ? x : x.apply("reverse", ", dims = " + axes, x.element(), x.shape());
    }
}
