package dev.isomer.models.classification;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.encoder.Head;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;

/** Gives the encoder's logits as they are. What makes probabilities of them differs from call to call. */
record LogitsHead(int width, boolean perToken) implements Head {
    @Override
    public Tensor apply(Graph.Scope ops, Tensor logits) {
        return ops.convert(logits, ElementType.F32);
    }
}
