package dev.isomer.models.encoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;

/** The ops that a job puts after an encoder. A text's result must not depend on the other texts of its step. */
public interface Head {
    /** Returns the number of components in a row of the result. */
    int width();

    /** Returns whether the result has a row for each token, and not for each text. */
    boolean perToken();

    /**
     * Returns the result for the encoder's F32 rows. The graph's inputs {@code starts} and {@code lengths} say where each
     * text's tokens lie, and {@code skipped} how many of its first are {@linkplain Tokens#skipping not to be pooled}.
     */
    Tensor apply(Graph.Scope ops, Tensor rows);
}
