/**
 * Texts to vectors. {@code ModelParts} finds a model's files and {@code Pipeline} reads its sentence-transformers settings.
 * The {@code TextSplitter} puts a text's ids in windows, an {@code Encoder} gives each token a vector, the {@code Head} pools
 * those, and {@code WindowMean} averages a long text's windows. {@code EmbeddingModel} joins them, and forms the steps.
 */
package dev.isomer.models.embedding;
