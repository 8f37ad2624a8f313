package dev.isomer.text.tokenizer;

import org.jspecify.annotations.Nullable;

/** Divides one word into the tokens of a vocabulary. Immutable. */
sealed interface WordModel permits Bpe, WordPiece, Unigram {
    Vocabulary vocabulary();

    /** Returns the id of what cannot be spelled, or -1 if there is none. */
    int unknownId();

    /** Appends the ids of {@code word}, which is spelled as the vocabulary is. */
    default void encode(String word, IntList out) {
        encode(word, out, Integer.MAX_VALUE, null);
    }

    /**
     * As above, but may leave out the rest of the word once {@code out} holds more than {@code enough} ids.
     *
     * @param spans if not null, is empty, and gets each token's start and end in the word
     */
    void encode(String word, IntList out, int enough, @Nullable IntList spans);
}
