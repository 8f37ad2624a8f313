package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Python's string algorithms, each linear in its input. Lengths count code points. */
final class PythonStrings {
    /** Up to this length, the worst case of {@link String#indexOf} is a small multiple of one pass. */
    private static final int SHORT_NEEDLE = 32;

    private PythonStrings() {}

    static boolean isSpace(int c) {
        return Character.isWhitespace(c) || c == 0x85 || c == 0xA0 || c == 0x2007 || c == 0x202F;
    }

    static boolean isCased(int c) {
        return Character.isLowerCase(c) || Character.isUpperCase(c) || Character.isTitleCase(c);
    }

    static int length(String text) {
        return text.codePointCount(0, text.length());
    }

    static int compare(String a, String b) {
        for (int i = 0; i < a.length() && i < b.length(); i++) {
            if (a.charAt(i) != b.charAt(i)) {
                return a.codePointAt(i) - b.codePointAt(i);
            }
        }
        return a.length() - b.length();
    }

    /** {@link String#indexOf(String, int)}, by Knuth, Morris and Pratt's method for a long needle. */
    static int find(String text, String needle, int from) {
        if (needle.length() <= SHORT_NEEDLE || needle.length() > text.length() - from) {
            return text.indexOf(needle, from);
        }
        int[] border = new int[needle.length()];
        for (int i = 1; i < needle.length(); i++) {
            border[i] = extend(needle, border, border[i - 1], needle.charAt(i));
        }
        for (int i = from, matched = 0; i < text.length(); i++) {
            matched = extend(needle, border, matched, text.charAt(i));
            if (matched == needle.length()) {
                return i + 1 - matched;
            }
        }
        return -1;
    }

    private static int extend(String needle, int[] border, int matched, char next) {
        int length = matched;
        while (length > 0 && needle.charAt(length) != next) {
            length = border[length - 1];
        }
        return needle.charAt(length) == next ? length + 1 : 0;
    }

    static int findLast(String text, String needle) {
        int fromEnd = find(reverse(text), reverse(needle), 0);
        return fromEnd < 0 ? -1 : text.length() - fromEnd - needle.length();
    }

    static String reverse(String text) {
        return new StringBuilder(text).reverse().toString();
    }

    /** Strips the given characters, or white space for null. */
    static String strip(String text, @Nullable String characters, boolean left, boolean right, RenderBudget budget) {
        Set<Integer> set = null;
        if (characters != null) {
            budget.step(characters.length());
            set = new HashSet<>();
            for (int i = 0; i < characters.length(); i = characters.offsetByCodePoints(i, 1)) {
                set.add(characters.codePointAt(i));
            }
        }
        int start = 0;
        int end = text.length();
        while (left && start < end && strips(set, text.codePointAt(start))) {
            start = text.offsetByCodePoints(start, 1);
        }
        while (right && start < end && strips(set, text.codePointBefore(end))) {
            end = text.offsetByCodePoints(end, -1);
        }
        return budget.keep(text.substring(start, end));
    }

    private static boolean strips(@Nullable Set<Integer> set, int c) {
        return set == null ? isSpace(c) : set.contains(c);
    }

    /** Splits at a separator, or at runs of white space for null. A negative limit is no limit. */
    static List<Object> split(String text, @Nullable String separator, long limit, RenderBudget budget) {
        budget.string(text.length());
        if (separator == null) {
            return words(text, limit, budget);
        } else if (separator.isEmpty()) {
            throw TemplateError.invalid("the separator is empty");
        }
        List<Object> parts = new ArrayList<>();
        int start = 0;
        for (int at = find(text, separator, 0); at >= 0 && parts.size() != limit; at = find(text, separator, start)) {
            budget.add(parts, text.substring(start, at));
            start = at + separator.length();
        }
        budget.add(parts, text.substring(start));
        return parts;
    }

    private static List<Object> words(String text, long limit, RenderBudget budget) {
        List<Object> words = new ArrayList<>();
        int start = 0;
        while (start < text.length()) {
            int end = start;
            while (end < text.length() && !isSpace(text.charAt(end))) {
                end++;
            }
            if (end > start) {
                end = words.size() == limit ? text.length() : end;
                budget.add(words, text.substring(start, end));
            }
            start = end + 1;
        }
        return words;
    }

    static List<Object> lines(String text, boolean keepEnds, RenderBudget budget) {
        budget.string(text.length());
        List<Object> lines = new ArrayList<>();
        int start = 0;
        while (start < text.length()) {
            int end = start;
            while (end < text.length() && !endsLine(text.charAt(end))) {
                end++;
            }
            int next = Math.min(text.length(), end + (text.startsWith("\r\n", end) ? 2 : 1));
            budget.add(lines, text.substring(start, keepEnds ? next : end));
            start = next;
        }
        return lines;
    }

    private static boolean endsLine(char c) {
        return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 || c == 0x2029;
    }

    static String replace(String text, String old, String replacement, long limit, RenderBudget budget) {
        OutputBuffer out = new OutputBuffer(budget);
        int start = 0;
        int at = find(text, old, 0);
        for (long done = 0; at >= 0 && done != limit; done++) {
            budget.step(1);
            out.add(text.substring(start, at));
            out.add(replacement);
            start = at + old.length();
            if (old.isEmpty()) {
                at = at < text.length() ? text.offsetByCodePoints(at, 1) : -1;
            } else {
                at = find(text, old, start);
            }
        }
        out.add(text.substring(start));
        return out.toString();
    }

    /**
     * Changes case in one of the styles upper, lower, capitalize, title (Python's) and words (Jinja's title). It goes a
     * character at a time, because the JDK takes quadratic time where many characters change length.
     */
    static String recase(String text, String style, RenderBudget budget) {
        budget.step(text.length() / 4);
        OutputBuffer out = new OutputBuffer(budget);
        int previous = ' ';
        for (int i = 0, next; i < text.length(); i = next) {
            int c = text.codePointAt(i);
            next = i + Character.charCount(c);
            boolean raise = switch (style) {
                case "upper" -> true;
                case "capitalize" -> i == 0;
                case "title" -> !isCased(previous);
                case "words" -> isSpace(previous) || "-({[<".indexOf(previous) >= 0;
                default -> false;
            };
            if (c < 128) {
                out.add(raise ? Character.toUpperCase(c) : Character.toLowerCase(c));
            } else if (raise && (style.equals("upper") || style.equals("words"))) {
                out.add(Character.toString(c).toUpperCase(Locale.ROOT));
            } else if (raise) {
                out.add(Character.toTitleCase(c));
            } else if (c == 'Σ') {
                out.add(isCased(previous) && (next == text.length() || !isCased(text.codePointAt(next))) ? 'ς' : 'σ');
            } else {
                out.add(Character.toString(c).toLowerCase(Locale.ROOT));
            }
            previous = c;
        }
        return out.toString();
    }

    /** Answers one of Python's {@code isdigit}, {@code isupper} and so on. */
    static boolean is(String question, String text) {
        boolean aboutCase = question.equals("isupper") || question.equals("islower");
        boolean any = false;
        for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
            int c = text.codePointAt(i);
            if (aboutCase && !isCased(c)) {
                continue;
            }
            any = switch (question) {
                case "isupper" -> Character.isUpperCase(c);
                case "islower" -> Character.isLowerCase(c);
                case "isspace" -> isSpace(c);
                case "isalpha" -> Character.isLetter(c);
                case "isalnum" -> Character.isLetterOrDigit(c);
                default -> Character.isDigit(c);
            };
            if (!any) {
                return false;
            }
        }
        return any;
    }

    /** Pads to a width. The alignment is {@code <}, {@code >} or {@code ^}, which puts an odd character on the right. */
    static String pad(String text, long width, char alignment, String fill, RenderBudget budget) {
        long room = Math.max(0, width) - length(text);
        long before = alignment == '<' ? 0 : alignment == '^' ? room / 2 : room;
        OutputBuffer out = new OutputBuffer(budget);
        out.repeat(fill, before);
        out.add(text);
        out.repeat(fill, room - before);
        return out.toString();
    }

    /** An indentation given as a string or as a number of spaces. */
    static String indentation(Object width, RenderBudget budget) {
        return width instanceof String text ? text : pad("", PythonValues.integer(width, "indent"), '<', " ", budget);
    }
}
