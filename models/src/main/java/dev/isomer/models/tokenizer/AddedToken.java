package dev.isomer.models.tokenizer;

/**
 * A token that is recognised in the text before the text is split into words.
 *
 * @param special whether decoding skips it
 * @param singleWord whether it counts only with no word character on either side
 * @param leftStrip whether it swallows the white space before it
 * @param rightStrip whether it swallows the white space after it
 * @param normalized whether it is normalized itself, and sought in the normalized text
 */
record AddedToken(
        int id,
        String content,
        boolean special,
        boolean singleWord,
        boolean leftStrip,
        boolean rightStrip,
        boolean normalized) {
    /** The most characters in one, which bounds the work of the search at each position of a text. */
    static final int MAX_LENGTH = 1024;
}
