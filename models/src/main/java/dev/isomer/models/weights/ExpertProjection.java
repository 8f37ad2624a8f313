package dev.isomer.models.weights;

import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Routing;
import dev.isomer.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** A {@link Projection} for each expert. Its results are grouped rows. */
public record ExpertProjection(
        ExpertWeights weights, @Nullable Tensor biases) {
    /** Applies it to each token, once for each of the token's experts. */
    public Tensor ofTokens(Ops ops, Tensor x, Routing routing) {
        return biased(ops, ops.expertLinear(x, weights, routing), routing);
    }

    /** Applies it to rows that are grouped already. */
    public Tensor ofRows(Ops ops, Tensor rows, Routing routing) {
        return biased(ops, ops.groupedLinear(rows, weights, routing), routing);
    }

    private Tensor biased(Ops ops, Tensor product, Routing routing) {
        return biases == null ? product : ops.add(ops.embedding(biases, routing.experts()), product);
    }
}
