package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;

/** A copy of its first input, in which the elements that its second names are updated by its third. */
record ScatterOp(Indexing indexing, ScatterMode mode) implements TensorOp.Single {
    @Override
    public String name() {
        return indexing.style().scatter;
    }

    @Override
    public String attributes() {
        return mode + " axis " + indexing.axis();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        TensorType updates = inputs.getLast();
        ShapeRules.requireAlike(name(), x, updates);
        Size[] named = indexing.shape(name(), x, inputs.get(1));
        if (!Shapes.broadcastsTo(updates.shape(), named)) {
            throw invalid(name() + ": the updates " + updates + " do not fit " + x + " and the indices " + inputs.get(1)
                    + ", which name " + Shapes.text(named));
        }
        boolean moves = mode == ScatterMode.REPLACE && updates.element() == x.element();
        return moves ? x : x.as(x.element().scalarType().elementType());
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        View indices = inputs.get(1);
        KernelBuilder kernel = new KernelBuilder(site, name()).storing(result.element());
        Indexing.Addresses named = indexing.addresses(site, kernel, x, indices);
        View updates = inputs.getLast().broadcastTo(indexing.shape(name(), x.signature(), indices.signature()));
        Expr update = kernel.element(site.reshape(updates, kernel.shape(named.places())), named.places());
        Expr initial = named.array().at(Axes.index(named.own()));
        return kernel.result(
                named.own(),
                Reductions.scatter(
                        List.of(named.lookup()), named.indices(), named.run(), initial, held -> switch (mode) {
                            case REPLACE -> update;
                            case ADD -> held.add(update);
                            case MULTIPLY -> held.mul(update);
                            case MIN -> held.min(update);
                            case MAX -> held.max(update);
                        }));
    }
}
