package dev.isomer.text.tokenizer;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;

/** Finds added tokens in a text: the leftmost, and of those the longest. Immutable. */
final class AddedTokenFinder {
    /** Where the text before a token lies, and that token; or the text after the last token, with the id -1. */
    record Part(int textStart, int tokenStart, int tokenEnd, int id) {
        /** A token may start inside the white space that the one before has swallowed, and then no text lies between. */
        AlignedText textIn(AlignedText whole) {
            return whole.slice(textStart, Math.max(textStart, tokenStart));
        }
    }

    /** Sorted, so that those with a common prefix are neighbours and the prefix itself comes first. */
    private final String[] spellings;

    private final AddedToken[] tokens;

    /** By its low byte, whether a character may start a token. Most do not, and need no search. */
    private final boolean[] mayStart = new boolean[256];

    AddedTokenFinder(SortedMap<String, AddedToken> bySpelling) {
        spellings = new String[bySpelling.size()];
        tokens = new AddedToken[spellings.length];
        int i = 0;
        for (Map.Entry<String, AddedToken> entry : bySpelling.entrySet()) {
            spellings[i] = entry.getKey();
            if (!spellings[i].isEmpty()) {
                mayStart[spellings[i].charAt(0) & 0xFF] = true;
            }
            tokens[i++] = entry.getValue();
        }
    }

    /** Returns the longest spelling that starts at {@code at}, or an empty string. */
    String longest(String text, int at) {
        int found = longestAt(text, at);
        return found < 0 ? "" : spellings[found];
    }

    /** Splits a text. A token of one character, which no mark can divide, does not count if {@code mark} follows it. */
    List<Part> split(String text, int mark) {
        List<Part> parts = new ArrayList<>();
        int done = 0;
        int at = 0;
        while (at < text.length()) {
            int found = mayStart[text.charAt(at) & 0xFF] ? longestAt(text, at) : -1;
            if (found < 0) {
                at++;
                continue;
            }
            AddedToken token = tokens[found];
            int start = at;
            at += spellings[found].length();
            boolean marked = at < text.length() && text.charAt(at) == mark && text.offsetByCodePoints(start, 1) == at;
            if (marked || (token.singleWord() && touchesWord(text, start, at))) {
                continue;
            }
            // As in tokenizers, the search goes on inside white space that a token has swallowed.
            int end = token.rightStrip() ? Math.max(at, done) : at;
            while (token.rightStrip() && end < text.length() && CharClass.isSpace(text.charAt(end))) {
                end++;
            }
            while (token.leftStrip() && start > done && CharClass.isSpace(text.charAt(start - 1))) {
                start--;
            }
            if (!token.leftStrip() || done < end) {
                parts.add(new Part(done, start, end, token.id()));
            }
            done = end;
        }
        parts.add(new Part(done, text.length(), text.length(), -1));
        return parts;
    }

    private static boolean touchesWord(String text, int start, int end) {
        return (start > 0 && isWord(text.codePointBefore(start)))
                || (end < text.length() && isWord(text.codePointAt(end)));
    }

    /** Rust's {@code \w}, which also has the two joiners. */
    private static boolean isWord(int c) {
        return CharClass.isWord(c) || c == 0x200C || c == 0x200D;
    }

    /** Returns the index of the longest spelling that starts at {@code start}, or -1. */
    private int longestAt(String text, int start) {
        int best = -1;
        int low = 0;
        int high = spellings.length;
        for (int depth = 0; low < high && start + depth < text.length(); depth++) {
            char c = text.charAt(start + depth);
            low = firstAtLeast(c, depth, low, high);
            high = firstAtLeast(c + 1, depth, low, high);
            if (low < high && spellings[low].length() == depth + 1) {
                best = low++;
            }
        }
        return best;
    }

    private int firstAtLeast(int c, int depth, int low, int high) {
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (spellings[middle].charAt(depth) < c) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
