package dev.isomer.models.encoder;

import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;

/** Which tokens see each other: those of a whole text, or those within a window. */
interface Reach {
    /** Takes {@code [tokens, heads, dim]}, with perhaps fewer heads of keys and values, and returns a row for each token. */
    Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, Attention options);
}
