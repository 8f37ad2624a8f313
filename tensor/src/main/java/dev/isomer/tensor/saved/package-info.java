/** What saved files hold beside bytes: tensors and packed weights, which kernels read where they are mapped. */
package dev.isomer.tensor.saved;
