/**
 * Texts to labels and entities. {@code ClassificationModel} gets logits from an encoder for the {@code TokenWindows} of a text.
 * The {@code ProblemType} makes probabilities of them, {@code Entailment} does so for labels of the user's own, and {@code
 * TaggedText} and the {@code TagScheme} merge tokens' tags into entities.
 */
package dev.isomer.models.classification;
