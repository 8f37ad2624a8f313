package dev.isomer.tensor.ops;

import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;

/** The elements of its first input that its second names. */
record GatherOp(Indexing indexing) implements TensorOp.Single {
    @Override
    public String name() {
        return indexing.style().gather;
    }

    @Override
    public String attributes() {
        return "axis " + indexing.axis();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        return inputs.getFirst().with(indexing.shape(name(), inputs.getFirst(), inputs.getLast()));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        KernelBuilder kernel = new KernelBuilder(site, name()).storing(result.element());
        Indexing.Addresses named = indexing.addresses(site, kernel, inputs.getFirst(), inputs.getLast());
        return kernel.result(named.places(), named.element()).reshape(result.shape());
    }
}
