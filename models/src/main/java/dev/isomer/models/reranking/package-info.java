/**
 * Scores passages for a query. A {@code PairFormat} makes of the query a {@code PairFrame}, which surrounds each window of a
 * passage. {@code RerankerSettings} reads what sentence-transformers saved, and {@code RerankingModel} joins them.
 */
package dev.isomer.models.reranking;
