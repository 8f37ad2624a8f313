package dev.isomer.tensor.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.engine.View;

/** What an op needs from wherever it is called. */
public interface Site {
    /** Returns the tensor for the op's result. It is dense unless the op can write with {@code anyStrides}. */
    View result(ElementType type, long[] shape, boolean anyStrides);

    /** Returns {@code x} as a matrix whose columns are its last dimension, copying it if its strides need that. */
    View rows(View x);
}
