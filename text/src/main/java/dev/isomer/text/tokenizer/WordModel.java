package dev.isomer.text.tokenizer;

/** Divides one word into the tokens of a vocabulary. Immutable. */
sealed interface WordModel permits Bpe, WordPiece, Unigram {
    Vocabulary vocabulary();

    /** Appends the ids of {@code word}, which is spelled as the vocabulary is. */
    void encode(String word, IntList out);

    /** As above, but may leave out the rest of the word once {@code out} holds more than {@code enough} ids. */
    default void encode(String word, IntList out, int enough) {
        encode(word, out);
    }
}
