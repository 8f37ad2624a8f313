/**
 * What embedding, reranking and classification share. An {@code EncoderLoader} finds a model's files, and gives a job its
 * tokenizer and an {@code Encoder} for a {@code EncoderTask}, built by an {@code EncoderFamily} or read from an ONNX export. The job
 * adds a {@code Head}, and gets a {@code Batcher}, which runs {@code Tokens} in steps. A {@code ModelHandle} owns the result.
 */
package dev.isomer.models.encoder;
