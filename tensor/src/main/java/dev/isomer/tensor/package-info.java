/** Many kernels: contexts, tensors and the op library. */
package dev.isomer.tensor;
