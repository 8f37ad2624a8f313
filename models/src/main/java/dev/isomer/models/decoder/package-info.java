/**
 * From token ids to logits. A {@link dev.isomer.models.decoder.Checkpoint} hides which kind of file a model came in. An
 * architecture is a short list of ops on its named parameters; the {@link dev.isomer.models.decoder.Decoder} makes a
 * program of it, and keeps each sequence's keys and values in pages, which sequences with one beginning share.
 */
package dev.isomer.models.decoder;
