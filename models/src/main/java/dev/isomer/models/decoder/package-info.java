/**
 * From token ids to logits. A {@link dev.isomer.models.decoder.Checkpoint} hides which kind of file a model came in. Each
 * family is one file, listed in {@code Families}: its settings, its tensors' names and a short list of ops. The {@link
 * dev.isomer.models.decoder.Decoder} makes a program of those, and keeps each sequence's keys and values in pages, which
 * sequences with one beginning share.
 */
package dev.isomer.models.decoder;
