/**
 * Tensors, and the ops and kernels that run on them.
 *
 * <p>A {@link dev.isomer.tensor.Context} holds who runs the work and for which target. It offers the library's {@link
 * dev.isomer.tensor.Ops}, and compiles and runs a user's own {@link dev.isomer.tensor.Kernel}s.
 *
 * {@snippet :
 * try (Context context = Context.create()) {
 *     Tensor a = Tensor.wrap(new float[] {1, 2, 3, 4}, 2, 2);
 *     float[] product = context.matmul(a, a).toFloatArray();
 * }
 * }
 */
package dev.isomer.tensor;
