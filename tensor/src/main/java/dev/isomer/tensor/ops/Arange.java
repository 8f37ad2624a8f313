package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** The integers from 0 up to a length. */
record Arange(Size length) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "arange";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        return TensorType.of(ElementType.I32, length);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        Axis index = kernel.axis(length);
        return kernel.result(List.of(index), index);
    }

    @Override
    public HloValue translate(HloInputs in) {
        return in.constants().body().iota(0, length.value());
    }
}
