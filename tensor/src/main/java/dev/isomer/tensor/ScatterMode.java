package dev.isomer.tensor;

/** What a scatter does with an element and its update. Updates of one element apply one by one, in row-major order. */
public enum ScatterMode {
    /** Takes the update, so the last one wins. */
    REPLACE,
    /** Takes their sum. */
    ADD,
    /** Takes their product. */
    MULTIPLY,
    /** Takes the smaller, or NaN if either is. */
    MIN,
    /** Takes the larger, or NaN if either is. */
    MAX
}
