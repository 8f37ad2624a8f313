package dev.isomer.text.tokenizer;

import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;

/**
 * A token that is recognised in the text before the text is split into words.
 *
 * @param special whether decoding skips it
 * @param singleWord whether it counts only with no word character on either side
 * @param leftStrip whether it swallows the white space before it
 * @param rightStrip whether it swallows the white space after it
 * @param normalized whether it is normalized itself, and sought in the normalized text
 * @param verbatim whether it decodes as its own text, however the vocabulary spells bytes and spaces
 */
record AddedToken(
        int id,
        String content,
        boolean special,
        boolean singleWord,
        boolean leftStrip,
        boolean rightStrip,
        boolean normalized,
        boolean verbatim) {
    /** The most characters in one, which bounds the work of the search at each position of a text. */
    static final int MAX_LENGTH = 1024;

    AddedToken(
            int id,
            String content,
            boolean special,
            boolean singleWord,
            boolean leftStrip,
            boolean rightStrip,
            boolean normalized) {
        this(id, content, special, singleWord, leftStrip, rightStrip, normalized, false);
    }

    /** Returns a token that counts wherever its text is. Unless it is special, that is the normalized text. */
    static AddedToken plain(int id, String content, boolean special) {
        return new AddedToken(id, content, special, false, false, false, !special);
    }

    AddedToken as(int newId, boolean isSpecial) {
        return new AddedToken(newId, content, isSpecial, singleWord, leftStrip, rightStrip, normalized, verbatim);
    }

    AddedToken asVerbatim() {
        return new AddedToken(id, content, special, singleWord, leftStrip, rightStrip, normalized, true);
    }

    /** Reads a token as Hugging Face's files give it. */
    static AddedToken of(int id, JsonObject entry) {
        boolean special = entry.bool("special", false);
        return new AddedToken(
                id,
                checked(entry.string("content"), entry, "content"),
                special,
                entry.bool("single_word", false),
                entry.bool("lstrip", false),
                entry.bool("rstrip", false),
                entry.bool("normalized", !special));
    }

    static AddedToken read(TableReader in) {
        int id = in.integer(0, TokenizerTables.ID_LIMIT);
        String content = in.string();
        in.require(!content.isEmpty() && content.length() <= MAX_LENGTH, "an added token is empty or too long");
        return new AddedToken(id, content, in.flag(), in.flag(), in.flag(), in.flag(), in.flag(), in.flag());
    }

    void write(TableWriter out) {
        out.integer(id).string(content).flag(special).flag(singleWord);
        out.flag(leftStrip).flag(rightStrip).flag(normalized).flag(verbatim);
    }

    /** Returns {@code content}, which is from {@code key} of {@code file}, unless it is too long. */
    static String checked(String content, JsonObject file, String key) {
        if (content.length() > MAX_LENGTH) {
            throw PipelineJson.refusal(file, key, Reason.TOO_LONG, "has more than " + MAX_LENGTH + " characters");
        }
        return content;
    }
}
