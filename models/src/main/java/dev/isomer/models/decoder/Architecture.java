package dev.isomer.models.decoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;

/** A model's weights, and the ops that turn a step's tokens into logits. */
interface Architecture {
    /** Returns, for each sequence of a step, the logits that follow its last token. */
    Tensor logits(Graph.Scope ops, Pass pass);
}
