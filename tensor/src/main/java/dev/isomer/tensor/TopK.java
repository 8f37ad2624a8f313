package dev.isomer.tensor;

/**
 * What {@link Ops#topK} finds.
 *
 * @param values the elements, in order
 * @param indices where each lies along the axis, as {@code I32}
 */
public record TopK(Tensor values, Tensor indices) {}
