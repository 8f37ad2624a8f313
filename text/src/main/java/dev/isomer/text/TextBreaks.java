package dev.isomer.text;

import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The places where a text may be cut. Each lies right after a character that is not white space. */
final class TextBreaks {
    /** What ends at a place, from the worst place to cut to the best. */
    enum Kind {
        NONE,
        WORD,
        /** Also a full stop before a small letter, which may be an abbreviation's. */
        CLAUSE,
        /** It counts for less than a sentence's end, since prose is often wrapped. */
        LINE,
        SENTENCE,
        SENTENCE_AND_LINE,
        PARAGRAPH
    }

    /** These end a sentence before white space. */
    private static final String STOPS = ".!?…‼⁇⁈⁉।॥؟۔։።။។";

    /** These end a sentence in scripts that put no space after it. */
    private static final String WIDE_STOPS = "。！？｡．";

    private static final String CLAUSE_ENDS = ",;:،؛";
    private static final String WIDE_CLAUSE_ENDS = "，、；：";

    /** These may follow a stop and still belong to its sentence. The last two close Markdown's emphasis. */
    private static final String CLOSERS = "\"')]}»”’“」』）】》〉*_";

    private static final Set<String> TITLES = Set.of("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "vs", "Fig", "cf");
    private static final int LONGEST_TITLE = 4;
    private static final Pattern CLUSTER = Pattern.compile("\\X");

    private final String text;

    TextBreaks(String text) {
        this.text = text;
    }

    /** Returns the first place from {@code at} on that is not before white space. */
    int skipSpace(int at) {
        while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
            at++;
        }
        return at;
    }

    /** Returns the last place in {@code [floor, at]} that is not after white space, or else {@code floor}. */
    int skipSpaceBack(int at, int floor) {
        while (at > floor && Character.isWhitespace(text.charAt(at - 1))) {
            at--;
        }
        return at;
    }

    /** Returns the last of the best places in {@code (from, to]}, or {@code from} if not even a code point ends there. */
    int last(int from, int to) {
        int best = from;
        Kind bestKind = Kind.NONE;
        for (int at = to; at > from && bestKind != Kind.PARAGRAPH; at--) {
            Kind kind = kind(at);
            if (kind.compareTo(bestKind) > 0) {
                best = at;
                bestKind = kind;
            }
        }
        return best > from ? best : lastInWord(from, to);
    }

    /** Keeps a letter with its accents, and the parts of an emoji together, unless they alone are too long. */
    private int lastInWord(int from, int to) {
        int best = from;
        Matcher clusters = CLUSTER.matcher(text).region(from, Math.min(text.length(), to + 2));
        while (clusters.find() && clusters.end() <= to) {
            best = Character.isWhitespace(text.charAt(clusters.end() - 1)) ? best : clusters.end();
        }
        return best > from ? best : skipSpaceBack(dividesPair(to) ? to - 1 : to, from);
    }

    /** Returns the first place in {@code [from, to)} that is at least of a kind, or else {@code to}. */
    int first(int from, int to, Kind least) {
        int at = from;
        while (at < to && (dividesPair(at) || kind(at).compareTo(least) < 0)) {
            at++;
        }
        return at;
    }

    private boolean dividesPair(int at) {
        return at > 0 && at < text.length() && Character.isSurrogatePair(text.charAt(at - 1), text.charAt(at));
    }

    /** Returns what ends at a place after the first character. */
    Kind kind(int at) {
        if (Character.isWhitespace(text.charAt(at - 1)) || dividesPair(at)) {
            return Kind.NONE;
        }
        int next = skipSpace(at);
        int lines = lineEnds(at, next);
        if (lines > 1 || next == text.length()) {
            return Kind.PARAGRAPH;
        } else if (next == at) {
            return unspaced(at);
        }
        int last = beforeClosers(at);
        char mark = text.charAt(last);
        boolean stop = has(WIDE_STOPS, mark) || (has(STOPS, mark) && !(mark == '.' && endsAbbreviation(last)));
        if (stop && (mark != '.' || !Character.isLowerCase(text.codePointAt(next)))) {
            return lines == 0 ? Kind.SENTENCE : Kind.SENTENCE_AND_LINE;
        } else if (lines == 1) {
            return Kind.LINE;
        }
        return stop || has(CLAUSE_ENDS, mark) || has(WIDE_CLAUSE_ENDS, mark) ? Kind.CLAUSE : Kind.WORD;
    }

    /** Returns what ends between two characters that are not white space, which is something only in Chinese and Japanese. */
    private Kind unspaced(int at) {
        int next = text.codePointAt(at);
        // In Chinese, unlike German, this quotation mark opens.
        if (text.charAt(at - 1) == '“' || has(WIDE_STOPS, next) || (has(CLOSERS, next) && next != '“')) {
            return Kind.NONE;
        }
        char mark = text.charAt(beforeClosers(at));
        if (has(WIDE_STOPS, mark) && !(mark == '．' && Character.isDigit(next))) {
            return Kind.SENTENCE;
        } else if (has(WIDE_CLAUSE_ENDS, mark)) {
            return Kind.CLAUSE;
        }
        return Character.isIdeographic(next) && Character.isLetter(text.codePointBefore(at)) ? Kind.WORD : Kind.NONE;
    }

    /** Returns the index of the last character before a place that closes nothing. A sentence has few that do. */
    private int beforeClosers(int at) {
        int last = at - 1;
        while (last > Math.max(0, at - 8) && has(CLOSERS, text.charAt(last))) {
            last--;
        }
        return last;
    }

    /** Returns whether the word before a full stop is a title, an initial, the end of "e.g", or the number of an item in a list. */
    private boolean endsAbbreviation(int stop) {
        int start = stop;
        while (start > 0 && stop - start <= LONGEST_TITLE && Character.isLetterOrDigit(text.charAt(start - 1))) {
            start--;
        }
        String word = text.substring(start, stop);
        char before = start == 0 ? '\n' : text.charAt(start - 1);
        if (!word.isEmpty() && word.chars().allMatch(Character::isDigit)) {
            return before == '\n' || before == '\r';
        }
        return TITLES.contains(word)
                || (word.length() == 1 && (before == '.' || Character.isUpperCase(word.charAt(0))));
    }

    /** Counts the line ends in some white space. CR LF is one, and the end of a page or of a paragraph is two. */
    private int lineEnds(int from, int to) {
        int count = 0;
        for (int at = from; at < to; at++) {
            count += switch (text.charAt(at)) {
                case '\r' -> text.startsWith("\n", at + 1) ? 0 : 1;
                case '\n', '\u000B', '\u2028' -> 1;
                case '\f', '\u2029' -> 2;
                default -> 0;
            };
        }
        return count;
    }

    private static boolean has(String characters, int c) {
        return characters.indexOf(c) >= 0;
    }
}
