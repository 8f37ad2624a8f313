package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.List;

/** The values that sizes have in a run, as a tensor. */
public record SizeVector(List<Size> sizes) implements TensorOp.Single {
    @Override
    public String name() {
        return "vectorOf";
    }

    @Override
    public String attributes() {
        return sizes.stream().map(Size::formula).toList().toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        return TensorType.of(ElementType.I64, Size.constant(sizes.size()));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        Axis place = kernel.axis(result.dim(0));
        Expr value = Expr.ofLong(0);
        for (int i = 0; i < sizes.size(); i++) {
            Size size = sizes.get(i);
            // A kernel's parameter has 32 bits. A run with a larger size is planned for that size.
            boolean varies = !size.isConstant()
                    && size.isAtMost(Size.constant(Integer.MAX_VALUE))
                    && Size.constant(Integer.MIN_VALUE).isAtMost(size);
            value = Expr.select(place.eq(i), varies ? kernel.integer(size).toLong() : Expr.ofLong(size.value()), value);
        }
        return kernel.result(List.of(place), value);
    }
}
