package dev.isomer.models;

/** How an encoder's layers multiply. An open set. */
public enum Quantization {
    /** With the weights as their file has them. */
    NONE,
    /**
     * In 8-bit integers, which is faster and slightly less exact. Float weights are rounded as they load. Each token's activations
     * take their own scales, so a result still does not depend on its batch.
     */
    INT8
}
