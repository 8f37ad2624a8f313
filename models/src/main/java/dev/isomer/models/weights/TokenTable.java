package dev.isomer.models.weights;

import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;

/** A vector for each token, in floats or quantized. */
public interface TokenTable {
    /** Returns the F32 rows that {@code ids} name. */
    Tensor rows(Ops ops, Tensor ids);
}
