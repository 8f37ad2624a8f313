package dev.isomer.models.decoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;

/** A model's weights, and the ops that turn a step's tokens into logits. */
interface Architecture {
    /** Returns, the logits that follow each of the step's {@linkplain Pass#needed needed} tokens. */
    Tensor logits(Graph.Scope ops, Pass pass);

    /** One whose layers can serve without its head, as a {@link Backbone}. */
    interface Stack extends Architecture {
        /** Returns the rows that the head multiplies. */
        Tensor hidden(Graph.Scope ops, Pass pass);
    }

    /** Returns an f32 constant that broadcasts to any shape. */
    static Tensor scalar(double value) {
        return Tensor.copyOf(new float[] {(float) value}, 1);
    }
}
