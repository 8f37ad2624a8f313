package dev.isomer.text.tokenizer;

import dev.isomer.text.tokenizer.PostProcessor.Trim;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects the tokens of one text: their ids and, if asked, their offsets and words. */
final class TokenList {
    private final IntList ids = new IntList();

    /** The caller's text, or null if only ids are wanted. */
    private final @Nullable String text;

    private final IntList starts = new IntList(0);
    private final IntList ends = new IntList(0);
    private final IntList words = new IntList(0);
    private int wordCount;

    /** Where each token of the current word starts and ends in that word. */
    private final IntList spans = new IntList(0);

    /** By their index, what added tokens matched, with the white space that they swallowed. */
    private final Map<Integer, String> matched = new HashMap<>();

    /** How many tokens truncation has dropped from the start. */
    private int dropped;

    private TokenList(@Nullable String text) {
        this.text = text;
    }

    static TokenList idsOnly() {
        return new TokenList(null);
    }

    static TokenList withOffsets(String text) {
        return new TokenList(text);
    }

    boolean hasOffsets() {
        return text != null;
    }

    int size() {
        return ids.size();
    }

    IntList ids() {
        return ids;
    }

    /** Appends the tokens of a word, or enough of them to have more than {@code enough} in all. */
    void addWord(AlignedText word, WordModel model, int enough) {
        if (text == null) {
            model.encode(word.text(), ids, enough, null);
            return;
        }
        spans.truncate(0);
        model.encode(word.text(), ids, enough, spans);
        for (int i = 0; i < spans.size(); i += 2) {
            locate(word.start(spans.get(i)), word.end(spans.get(i + 1) - 1, text));
        }
        wordCount++;
    }

    /** Appends an added token that was found in {@code around}. It is a word by itself. */
    void addToken(AddedTokenFinder.Part part, AlignedText around) {
        if (text != null) {
            matched.put(ids.size(), around.text().substring(part.tokenStart(), part.tokenEnd()));
            locate(around.start(part.tokenStart()), around.end(part.tokenEnd() - 1, text));
            wordCount++;
        }
        ids.add(part.id());
    }

    private void locate(int start, int end) {
        starts.add(start);
        ends.add(Math.max(start, end));
        words.add(wordCount);
    }

    /** Drops all but {@code count} tokens, from an index on. */
    void keep(int from, int count) {
        for (IntList list : new IntList[] {ids, starts, ends, words}) {
            list.removeFirst(from);
            list.truncate(count);
        }
        dropped += from;
    }

    /** Moves each offset inwards by as many code points as its token has spaces at that end. */
    void trimOffsets(Trim trim, Vocabulary vocabulary) {
        for (int i = 0; trim != Trim.NEVER && text != null && i < size(); i++) {
            String token = matched.isEmpty() ? null : matched.get(dropped + i);
            token = token != null ? token : String.valueOf(vocabulary.token(ids.get(i)));
            int start = starts.get(i);
            int end = ends.get(i);
            boolean keepsOne = trim == Trim.EXCEPT_PREFIX && (i == 0 || start == 0);
            int leading = spaces(token, 0, 1);
            for (int left = keepsOne && leading == 1 ? 0 : leading; left > 0 && start < end; left--) {
                start = text.offsetByCodePoints(start, 1);
            }
            int trailing = spaces(token, token.length() - 1, -1);
            for (int left = trailing <= end ? trailing : 0; left > 0 && start < end; left--) {
                end = text.offsetByCodePoints(end, -1);
            }
            starts.set(i, start);
            ends.set(i, end);
        }
    }

    private static int spaces(String token, int from, int step) {
        int count = 0;
        for (int at = from; count < token.length() && isSpace(token.charAt(at)); at += step) {
            count++;
        }
        return count;
    }

    private static boolean isSpace(char c) {
        return c == ByteAlphabet.SPACE || CharClass.isSpace(c);
    }

    void copyTo(int[] allIds, int[] allStarts, int[] allEnds, int[] allWords, int at) {
        ids.copyTo(allIds, at);
        starts.copyTo(allStarts, at);
        ends.copyTo(allEnds, at);
        words.copyTo(allWords, at);
    }
}
