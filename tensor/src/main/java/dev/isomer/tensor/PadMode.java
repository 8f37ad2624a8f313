package dev.isomer.tensor;

/** What {@link Ops#pad} puts around a tensor. The examples add two elements to each end of {@code 1 2 3}. */
public enum PadMode {
    /** Zeros: {@code 0 0 1 2 3 0 0}. */
    CONSTANT,
    /** The nearest element: {@code 1 1 1 2 3 3 3}. */
    EDGE,
    /** The elements mirrored about the first and the last: {@code 3 2 1 2 3 2 1}. */
    REFLECT,
    /** The elements from the other end: {@code 2 3 1 2 3 1 2}. */
    WRAP
}
