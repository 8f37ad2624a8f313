package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A reduction. The reduced axes count as one, in row-major order, so a float sum has the library's order along it.
 *
 * @param axes in rising order
 */
public record Reduce(Reducer reducer, List<Integer> axes, boolean keepDims) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return reducer.op();
    }

    @Override
    public String attributes() {
        return "axes " + axes;
    }

    /** Returns whether it is the mean along this one axis, which it keeps. */
    public boolean isMeanAlong(int axis) {
        return reducer == Reducer.Statistic.MEAN && keepDims && axes.equals(List.of(axis));
    }

    private Size terms(TensorType x) {
        return Shapes.count(axes.stream().map(x::dim).toArray(Size[]::new));
    }

    private IntStream others(int rank) {
        return IntStream.range(0, rank).filter(d -> !axes.contains(d));
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        Size[] shape = x.shape();
        axes.forEach(d -> shape[d] = Size.ONE);
        return TensorType.of(
                reducer.result(x, terms(x)).elementType(),
                keepDims ? shape : Shapes.permuted(shape, others(x.rank()).toArray()));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        // The order of an extreme's terms is free, and that of memory is the likeliest to need no copy.
        boolean free = reducer == Reducer.Statistic.MAX || reducer == Reducer.Statistic.MIN;
        IntStream reduced =
                (free ? Arrays.stream(x.memoryOrder()) : IntStream.range(0, x.rank())).filter(axes::contains);
        Size[] rows = result.dims().stream().filter(extent -> !extent.is(1)).toArray(Size[]::new);
        View lines = site.reshape(
                x.permuted(IntStream.concat(others(x.rank()), reduced).toArray()),
                Shapes.append(rows, terms(x.signature())));
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> all = kernel.axes(lines.extents());
        Expr value = reducer.over(all.getLast(), kernel.element(lines, all), x.type());
        return kernel.result(all.subList(0, rows.length), value).reshape(result.shape());
    }

    @Override
    public Optional<String> obstacle() {
        if (reducer instanceof Reducer.Statistic statistic) {
            return statistic.searches() ? Optional.of("a search") : Optional.empty();
        }
        return Optional.of("a function of your own");
    }

    @Override
    public HloValue translate(HloInputs in) {
        Reducer.Statistic statistic = (Reducer.Statistic) reducer;
        TensorType x = in.type(0);
        long terms = terms(x).value();
        HloValue lines = in.get(0)
                .transpose(IntStream.concat(others(x.rank()), axes.stream().mapToInt(Integer::intValue))
                        .toArray())
                .reshape(in.result().count().value(), terms);
        String step = switch (statistic) {
            case PROD -> "multiply";
            case MAX -> "maximum";
            case MIN -> "minimum";
            default -> "add";
        };
        HloValue y = lines.reduce(step, statistic.identity(x.element())).reshape(in.shape());
        return statistic == Reducer.Statistic.MEAN ? y.divide(y.filled(terms)) : y;
    }
}
