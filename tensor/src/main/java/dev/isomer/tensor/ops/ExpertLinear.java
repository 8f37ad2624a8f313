package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.kernel.Stacking;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;

/**
 * {@link Linear}'s product, with each row's own expert's weights. Its inputs are the rows, and the three tensors of a routing.
 *
 * @param gathers whether the rows are the tokens', rather than grouped
 */
record ExpertLinear(PackedExperts weights, boolean gathers) implements TensorOp.Single {
    @Override
    public String name() {
        return gathers ? "expertLinear" : "groupedLinear";
    }

    @Override
    public String attributes() {
        return weights.toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireFloats(name(), x);
        Size pairs = inputs.get(1).dim(0);
        Size rows = gathers ? inputs.getLast().dim(0) : pairs;
        if (x.rank() != 2
                || !x.dim(0).isEqualTo(rows)
                || !x.dim(1).isEqualTo(Size.constant(weights.stack().inputs()))) {
            throw invalid(name() + " takes [" + (gathers ? "tokens" : "tokens × chosen")
                    + ", inputs] and weights [experts, outputs, inputs], but got " + x + " and " + weights
                    + " for a routing of " + inputs.getLast());
        }
        return TensorType.of(ElementType.F32, pairs, Size.constant(weights.outputs()));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        Map<String, View> routing =
                gathers ? Map.of("experts", inputs.get(1), "tokens", inputs.get(2)) : Map.of("experts", inputs.get(1));
        Stacking stacking = new Stacking(weights.experts(), weights.outputs(), gathers);
        return site.submit(Linear.call(site, inputs.getFirst(), weights.stack(), stacking, result)
                .reading(routing));
    }
}
