package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;

/** Half of a block, between its norm and its residual sum: one that mixes tokens, or one that treats each alone. */
interface Sublayer {
    /** Returns what is added to the residual stream. One that mixes tokens returns only the rows that are {@link Pass#needed}. */
    Tensor apply(Graph.Scope ops, Pass pass, Tensor x);

    /** Makes a layer's sublayer from that layer's weights. */
    interface Reader {
        Sublayer read(Config config, Parameters weights, int layer);
    }
}
