/**
 * From token ids to logits. An architecture is a short list of ops on named {@link
 * dev.isomer.models.decoder.Parameters}; the {@link dev.isomer.models.decoder.Decoder} makes a program of it, and keeps
 * each sequence's keys and values in pages.
 */
package dev.isomer.models.decoder;
