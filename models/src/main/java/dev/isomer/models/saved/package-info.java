/**
 * Saved models. One holds its original's settings and the names and shapes of its tensors, so the family's own code builds it
 * again. Only the slow results of loading are read instead of made: the tokenizer's tables and the packed weights.
 */
package dev.isomer.models.saved;
