/**
 * What a {@link dev.isomer.models.TextModel} is made of: the model's conventions for text, which turn a prompt into ids
 * and say when an answer ends, and its decoder, shared among callers a step at a time.
 */
package dev.isomer.models.generation;
