package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;

/** Reads the regular part of ECMA-262's regular expressions, by code points. */
final class PatternParser {
    sealed interface Node {}

    record Chars(CodePoints set) implements Node {}

    record Sequence(List<Node> parts) implements Node {}

    record Choice(List<Node> choices) implements Node {}

    record Repeat(Node item, int least, int most) implements Node {}

    record Lookahead(Node body, boolean negative) implements Node {}

    enum Anchor implements Node {
        START,
        END
    }

    private static final int MAX_GROUPS = 50;

    private final String text;
    private final String place;
    private final GrammarBudget budget;
    private int at;

    private PatternParser(String text, String place, GrammarBudget budget) {
        this.text = text;
        this.place = place;
        this.budget = budget;
    }

    /** Returns the tree of {@code pattern}. A lookahead stands only in the outermost sequence, after its first ^. */
    static Node parse(String pattern, String place, GrammarBudget budget) {
        budget.spend(10L * pattern.length());
        PatternParser parser = new PatternParser(pattern, place, budget);
        Node tree = parser.choice(0);
        if (parser.at < pattern.length()) {
            throw parser.malformed("a ) closes nothing");
        }
        return tree;
    }

    private Node choice(int depth) {
        if (depth > MAX_GROUPS) {
            throw refusal(Reason.TOO_LONG, "nests groups more than " + MAX_GROUPS + " deep");
        }
        List<Sequence> choices = new ArrayList<>();
        do {
            choices.add(sequence(depth));
        } while (take("|"));
        if (choices.size() == 1) {
            return choices.getFirst();
        }
        if (choices.stream().flatMap(choice -> choice.parts().stream()).anyMatch(Lookahead.class::isInstance)) {
            throw unsupported("a lookahead in one of several alternatives");
        }
        return new Choice(List.copyOf(choices));
    }

    private Sequence sequence(int depth) {
        List<Node> parts = new ArrayList<>();
        boolean atStart = false;
        while (at < text.length() && !sees("|") && !sees(")")) {
            if (take("^")) {
                parts.add(Anchor.START);
                atStart = depth == 0 && parts.size() == 1;
            } else if (take("(?=") || take("(?!")) {
                if (!atStart) {
                    throw unsupported("a lookahead that does not follow its opening ^");
                }
                boolean negative = text.charAt(at - 1) == '!';
                parts.add(new Lookahead(group(depth), negative));
            } else {
                parts.add(take("$") ? Anchor.END : repeated(atom(depth)));
                atStart = false;
            }
        }
        return new Sequence(parts);
    }

    private Node repeated(Node item) {
        int least;
        int most = Subschema.UNBOUNDED;
        if (take("*")) {
            least = 0;
        } else if (take("+")) {
            least = 1;
        } else if (take("?")) {
            least = 0;
            most = 1;
        } else if (sees("{,")) {
            throw malformed("a count has no lower bound");
        } else if (sees("{") && isDigit(at + 1)) {
            at++;
            least = count();
            most = !take(",") ? least : isDigit(at) ? count() : most;
            if (!take("}") || most < least) {
                throw malformed("a count is not {n}, {n,} or {n,m} with n ≤ m");
            }
        } else {
            return item;
        }
        // A lazy repeat matches the same strings.
        at += sees("?") ? 1 : 0;
        return new Repeat(item, least, most);
    }

    private int count() {
        long value = 0;
        while (isDigit(at)) {
            value = Math.min(10 * value + text.charAt(at++) - '0', Subschema.UNBOUNDED - 1);
        }
        return (int) value;
    }

    private Node atom(int depth) {
        if (sees("(?<=") || sees("(?<!")) {
            throw unsupported("a lookbehind");
        }
        if (take("(?<") || take("(?P<")) {
            until('>');
            return group(depth);
        }
        if (sees("(?") && !sees("(?:")) {
            throw unsupported("a group with flags");
        }
        if (take("(?:") || take("(")) {
            return group(depth);
        }
        if (sees("*") || sees("+") || sees("?") || (sees("{") && isDigit(at + 1))) {
            throw malformed("a repeat has nothing to repeat");
        }
        return new Chars(take("[") ? bracket() : take(".") ? CodePoints.DOT : member(false));
    }

    private Node group(int depth) {
        Node body = choice(depth + 1);
        if (!take(")")) {
            throw malformed("a ( is not closed");
        }
        return body;
    }

    private CodePoints bracket() {
        boolean negated = take("^");
        List<CodePoints> parts = new ArrayList<>();
        while (!take("]")) {
            if (sees("[:")) {
                throw unsupported("a POSIX class");
            }
            CodePoints first = member(true);
            parts.add(first);
            if (first.single() >= 0 && !sees("-]") && take("-")) {
                CodePoints last = member(true);
                if (last.single() < 0) {
                    parts.addAll(List.of(one('-'), last));
                } else if (last.single() < first.single()) {
                    throw malformed("a range runs backwards");
                } else {
                    parts.add(CodePoints.ranges(first.single(), last.single()));
                }
            }
        }
        return negated ? CodePoints.union(parts).complement() : CodePoints.union(parts);
    }

    private CodePoints member(boolean inBracket) {
        int c = read();
        if (c != '\\') {
            return one(c);
        }
        int escaped = read();
        return switch (escaped) {
            case 'd' -> CodePoints.DIGIT;
            case 'D' -> CodePoints.DIGIT.complement();
            case 'w' -> CodePoints.WORD;
            case 'W' -> CodePoints.WORD.complement();
            case 's' -> CodePoints.SPACE;
            case 'S' -> CodePoints.SPACE.complement();
            case 'p' -> category();
            case 'P' -> category().complement();
            case 't', 'n', 'v', 'f', 'r' -> one('\t' + "tnvfr".indexOf(escaped));
            case 'x' -> one(hex(2));
            case 'u' -> one(unicode());
            default -> {
                if (escaped == 'b' && inBracket) {
                    yield one('\b');
                }
                if (escaped == '0' && !isDigit(at)) {
                    yield one(0);
                }
                if (Character.isLetterOrDigit(escaped)) {
                    throw unsupported("the escape \\" + Character.toString(escaped));
                }
                yield one(escaped);
            }
        };
    }

    private CodePoints category() {
        String name = take("{") ? until('}') : Character.toString(read());
        CodePoints set = CodePoints.category(name);
        if (set == null) {
            throw unsupported("the Unicode property " + name);
        }
        budget.spend(10 * set.edges().count());
        return set;
    }

    private int unicode() {
        if (take("{")) {
            int codePoint = hex(text.indexOf('}', at) - at);
            at++;
            return codePoint;
        }
        int unit = hex(4);
        if (Character.isHighSurrogate((char) unit) && take("\\u")) {
            int low = hex(4);
            if (!Character.isLowSurrogate((char) low)) {
                throw unsupported("half of a surrogate pair");
            }
            return Character.toCodePoint((char) unit, (char) low);
        }
        return unit;
    }

    private int hex(int digits) {
        int value = 0;
        for (int i = 0; i < Math.max(digits, 1); i++) {
            int digit = Character.digit(read(), 16);
            value = value << 4 | digit;
            if (digits < 1 || digit < 0 || value >= CodePoints.END) {
                throw malformed("an escape is not a code point in hexadecimal");
            }
        }
        return value;
    }

    private String until(char closer) {
        int start = at;
        at = text.indexOf(closer, start) + 1;
        if (at == 0) {
            throw malformed("a name is not closed");
        }
        return text.substring(start, at - 1);
    }

    private int read() {
        if (at == text.length()) {
            throw malformed("it is cut short");
        }
        int c = text.codePointAt(at);
        at += Character.charCount(c);
        return c;
    }

    private static CodePoints one(int codePoint) {
        return CodePoints.ranges(codePoint, codePoint);
    }

    private boolean isDigit(int index) {
        return index < text.length() && CodePoints.DIGIT.contains(text.charAt(index));
    }

    private boolean sees(String prefix) {
        return text.startsWith(prefix, at);
    }

    private boolean take(String prefix) {
        boolean seen = sees(prefix);
        at += seen ? prefix.length() : 0;
        return seen;
    }

    private IsomerException malformed(String problem) {
        return refusal(Reason.INVALID_INPUT, "is not a regular expression: " + problem);
    }

    private IsomerException unsupported(String feature) {
        return refusal(Reason.UNSUPPORTED, "has " + feature + ", which is not supported");
    }

    private IsomerException refusal(Reason reason, String problem) {
        return Subschema.refusal(reason, "pattern", place, problem);
    }
}
