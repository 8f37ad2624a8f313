/**
 * Tensors as memory: a {@link dev.isomer.tensor.memory.View} is a type and strides over a buffer. While a graph is lowered its sizes are
 * symbolic and its buffer has no address; a run gives it both.
 */
package dev.isomer.tensor.memory;
