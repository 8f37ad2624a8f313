/**
 * What decoders and encoders share. A {@link dev.isomer.models.weights.ModelFamily} reads its settings with {@link
 * dev.isomer.models.weights.ModelSettings}, says where its weights are with {@link dev.isomer.models.weights.TensorNames},
 * and takes them from {@link dev.isomer.models.weights.Parameters}, which packs them into a context's memory.
 */
package dev.isomer.models.weights;
