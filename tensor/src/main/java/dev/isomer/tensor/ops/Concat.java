package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Tensors joined along an axis. Each is copied to its place by a kernel of its own. */
record Concat(int axis) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "concat";
    }

    @Override
    public String attributes() {
        return "axis " + axis;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        if (inputs.isEmpty()) {
            throw invalid("concat needs at least one tensor");
        }
        TensorType first = inputs.getFirst();
        int along = first.dimension(axis);
        ElementType element = first.element();
        Size length = Size.ZERO;
        for (TensorType part : inputs) {
            ShapeRules.requireAlike(name(), first, part);
            if (part.rank() != first.rank()
                    || !Shapes.equal(Shapes.with(part.shape(), along, first.dim(along)), first.shape())) {
                throw invalid(first + " and " + part + " cannot be joined along axis " + axis);
            }
            element = part.element() == element ? element : element.scalarType().elementType();
            length = length.plus(part.dim(along));
        }
        return TensorType.of(element, Shapes.with(first.shape(), along, length));
    }

    /** The result lies in memory as the largest part does, where it may. */
    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View largest = Collections.max(
                inputs, Comparator.comparingLong(part -> part.count().example()));
        int[] order = site.choosesLayouts()
                ? largest.memoryOrder()
                : IntStream.range(0, result.rank()).toArray();
        View whole = site.result(result.permuted(order), true).permuted(Shapes.inverse(order));
        Size start = Size.ZERO;
        for (View part : inputs) {
            Size end = start.plus(part.dim(axis));
            if (!part.dim(axis).is(0)) {
                View place = whole.slice(axis, start, end).permuted(order);
                site.submit(Elementwise.call(Formula.CONVERT, List.of(part.permuted(order)), place));
            }
            start = end;
        }
        return whole;
    }

    @Override
    public HloValue translate(HloInputs in) {
        List<HloValue> parts = in.values().stream()
                .map(part -> part.convert(in.result().element()))
                .toList();
        HloValue first = parts.getFirst();
        HloValue[] rest = parts.subList(1, parts.size()).toArray(HloValue[]::new);
        return first.apply("concatenate", ", dim = " + in.result().dimension(axis), first.element(), in.shape(), rest);
    }
}
