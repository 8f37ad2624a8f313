package dev.isomer.text;

/**
 * A part of a document, as a {@link TextSplitter} cut it.
 *
 * @param text equals {@code document.substring(start, end)}
 * @param start where it starts in the document, in UTF-16 units
 * @param end where it ends, exclusively
 * @param tokens how many tokens a model reads for it, with the special tokens and the splitter's prefix
 */
public record Chunk(String text, int start, int end, int tokens) {}
