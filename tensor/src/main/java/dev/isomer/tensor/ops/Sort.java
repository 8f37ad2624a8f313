package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;

/**
 * The first elements along an axis in a stable order, in which NaN is the greatest. It gives their values, their indices, or both.
 *
 * @param count how many
 */
record Sort(Gives gives, int axis, Size count, boolean descending) implements TensorOp {
    /** Its results. */
    enum Gives {
        VALUES,
        INDICES,
        BOTH
    }

    @Override
    public String name() {
        return switch (gives) {
            case VALUES -> "sort";
            case INDICES -> "argsort";
            case BOTH -> "topK";
        };
    }

    @Override
    public String attributes() {
        return "axis " + axis + (descending ? " descending" : "");
    }

    @Override
    public List<TensorType> results(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        if (!Size.ZERO.isAtMost(count) || !count.isAtMost(x.dim(axis))) {
            throw invalid(name() + " asks for " + count.example() + " of "
                    + x.dim(axis).example() + " elements");
        }
        TensorType values = x.with(Shapes.with(x.shape(), x.dimension(axis), count));
        return switch (gives) {
            case VALUES -> List.of(values);
            case INDICES -> List.of(values.as(ElementType.I32));
            case BOTH -> List.of(values, values.as(ElementType.I32));
        };
    }

    @Override
    public List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
        View x = inputs.getFirst();
        if (gives == Gives.INDICES) {
            return List.of(indices(site, x));
        }
        View indices = indices(site.intermediates(), x);
        View values = new GatherOp(new Indexing(Indexing.Style.ALONG_AXIS, axis)).apply(site, x, indices);
        return gives == Gives.VALUES ? List.of(values) : List.of(values, indices);
    }

    private View indices(Site site, View x) {
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(x.extents());
        Expr element = kernel.element(x, axes);
        boolean inRegisters = gives == Gives.BOTH
                && count.isConstant()
                && count.value() > 0
                && count.value() <= Reductions.MOST_PLACES;
        Axis place = inRegisters ? kernel.fixed("place", count.value()) : kernel.axis(count);
        Axis along = axes.set(x.signature().dimension(axis), place);
        return kernel.result(
                axes,
                gives == Gives.BOTH
                        ? Reductions.topK(along, descending ? element : reversed(element), place)
                        : Reductions.argsort(along, element, place));
    }

    /** Returns an integer that is ordered the other way. Negating a float would leave NaN the greatest. */
    private static Expr reversed(Expr element) {
        if (!element.isFloat()) {
            return element.xor(-1);
        }
        Expr magnitude = element.abs().toBits();
        return Expr.select(element.lt(0), magnitude, magnitude.neg());
    }
}
