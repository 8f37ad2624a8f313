package dev.isomer.models;

/**
 * A part of a text that a token classifier has labelled.
 *
 * @param label its type, such as {@code PER}, without the {@code B-} or {@code I-} of its tokens' tags
 * @param text the part itself
 * @param start its offset in the Java string
 * @param end the offset just after it
 * @param score the mean probability of the tags of its tokens, or of its words
 */
public record Entity(String label, String text, int start, int end, float score) {}
