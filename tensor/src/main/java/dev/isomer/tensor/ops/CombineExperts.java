package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;

/** The weighted sum of each token's grouped rows, in the order of its choices. Its inputs are the rows, their numbers and their weights. */
record CombineExperts() implements TensorOp.Single {
    @Override
    public String name() {
        return "combineExperts";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType grouped = inputs.getFirst();
        TensorType rows = inputs.get(1);
        TensorType weights = inputs.getLast();
        ShapeRules.requireFloats(name(), grouped, weights);
        if (grouped.rank() != 2
                || weights.rank() != 2
                || !grouped.dim(0).isEqualTo(Shapes.count(rows.shape()))
                || !weights.dim(0).isEqualTo(rows.dim(0))
                || !weights.dim(1).isEqualTo(rows.dim(1))) {
            throw invalid(name() + " takes [tokens × chosen, width] and weights [tokens, chosen], but got " + grouped
                    + " and " + weights + " for a routing of " + rows);
        }
        return TensorType.of(ElementType.F32, rows.dim(0), grouped.dim(1));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View grouped = inputs.getFirst();
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(result.shape());
        Axis choice = kernel.fixed("choice", inputs.get(1).shape(1));
        List<Axis> pair = List.of(axes.getFirst(), choice);
        Expr term = kernel.input(grouped, List.of(kernel.axis(grouped.dim(0)), axes.getLast()))
                .at(kernel.element(inputs.get(1), pair), axes.getLast());
        Expr weight = kernel.element(inputs.getLast(), pair);
        return kernel.result(axes, Range.of(choice).fold(0f, sum -> Expr.fma(weight, term, sum)));
    }
}
