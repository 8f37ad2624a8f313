/** Choosing the next token from a model's logits, with the same result on every JVM and CPU. */
package dev.isomer.models.sampling;
