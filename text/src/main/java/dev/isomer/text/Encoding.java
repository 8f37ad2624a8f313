package dev.isomer.text;

import dev.isomer.text.tokenizer.FramedTokens;

/**
 * The tokens of a text or of a pair of texts, in the order in which a model reads them. Immutable. A method that takes the
 * index of a token throws {@link IndexOutOfBoundsException} unless it is below {@link #size}.
 *
 * <p>Offsets count UTF-16 units, so {@code text.substring(start(i), end(i))} is the part of its text that token {@code i} comes
 * from. They never divide a surrogate pair: tokens that each hold some bytes of one character all have that character's offsets.
 */
public sealed interface Encoding permits FramedTokens {
    /** What {@link #word} and {@link #sequence} give for a token that the tokenizer put around the texts. */
    int NONE = -1;

    /** Returns the number of tokens. */
    int size();

    /** Returns each token's id, in a new array. */
    int[] ids();

    /** Returns each token's type id, by which a model such as BERT tells the texts of a pair apart, in a new array. */
    int[] typeIds();

    /**
     * Returns, in a new array, 1 for each token that the tokenizer put around the texts, and otherwise 0. A special token that a
     * text spells out is part of that text.
     */
    int[] specialTokensMask();

    /** Returns where a token starts in its text, or 0 if it comes from no text. */
    int start(int token);

    /** Returns where a token ends in its text, exclusively, or 0 if it comes from no text. */
    int end(int token);

    /** Returns the index in its text of the word that a token is part of, or {@link #NONE}. The tokenizer decides what a word is. */
    int word(int token);

    /** Returns 0 for a token of the first text, 1 for one of the second, or {@link #NONE}. */
    int sequence(int token);

    /** Returns whether tokens were left out to fit {@link EncodingOptions#maxTokens}. */
    boolean truncated();
}
