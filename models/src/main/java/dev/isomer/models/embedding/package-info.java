/**
 * Texts to vectors. {@code Pipeline} reads a model's sentence-transformers settings. The {@code WindowTokenizer} puts a text's
 * ids in windows, an encoder gives each token a vector, the {@code PoolingHead} pools those, and {@code VectorMath} averages a
 * long text's windows. {@code EmbeddingModel} joins them.
 */
package dev.isomer.models.embedding;
