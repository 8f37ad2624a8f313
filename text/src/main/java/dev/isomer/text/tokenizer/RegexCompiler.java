package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.tokenizer.Regex.Instruction;
import dev.isomer.text.tokenizer.Regex.Op;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Compiles the part of Oniguruma's syntax that tokenizers use into code for {@link Regex}, and refuses the rest. */
final class RegexCompiler {
    private static final int MAX_SIZE = 20_000;
    private static final int MAX_DEPTH = 50;
    private static final int MAX_STACKED = 2;
    private static final int UNBOUNDED = Integer.MAX_VALUE;
    private static final CharClass NOT_NEWLINE = CharClass.ranges('\n', '\n').negate();

    /** Code, and whether it can match the empty string. */
    private record Fragment(List<Instruction> code, boolean mayBeEmpty) {}

    private final String pattern;
    private int at;
    private int depth;
    private boolean ignoreCase;

    private RegexCompiler(String pattern) {
        this.pattern = pattern;
    }

    static List<Instruction> compile(String pattern) {
        checkSize(pattern.length());
        RegexCompiler compiler = new RegexCompiler(pattern);
        Fragment whole = compiler.alternatives();
        if (compiler.at < pattern.length()) {
            throw compiler.malformed("a ) that closes nothing");
        }
        return whole.code();
    }

    static void checkSize(long size) {
        if (size > MAX_SIZE) {
            throw new IsomerException(
                    Reason.TOO_LONG, "is longer than " + MAX_SIZE + " characters with its repetitions written out");
        }
    }

    private Fragment alternatives() {
        List<Instruction> code = new ArrayList<>();
        IntList exits = new IntList();
        Fragment branch = sequence();
        boolean mayBeEmpty = branch.mayBeEmpty();
        while (eat("|")) {
            code.add(new Instruction(Op.FORK, branch.code().size() + 2));
            append(code, branch.code());
            exits.add(code.size());
            code.add(new Instruction(Op.JUMP, 0));
            branch = sequence();
            mayBeEmpty |= branch.mayBeEmpty();
        }
        append(code, branch.code());
        for (int exit : exits.toArray()) {
            code.set(exit, new Instruction(Op.JUMP, code.size() - exit));
        }
        return new Fragment(code, mayBeEmpty);
    }

    private Fragment sequence() {
        List<Instruction> code = new ArrayList<>();
        boolean mayBeEmpty = true;
        while (at < pattern.length() && !sees("|") && !sees(")")) {
            Fragment item = quantified(atom());
            append(code, item.code());
            mayBeEmpty &= item.mayBeEmpty();
        }
        return new Fragment(code, mayBeEmpty);
    }

    private Fragment quantified(Fragment item) {
        for (int stacked = 0; stacked <= MAX_STACKED; stacked++) {
            if (sees("*") || sees("+") || sees("?")) {
                int sign = next();
                boolean lazy = eat("?");
                item = repeat(item, sign == '+' ? 1 : 0, sign == '?' ? 1 : UNBOUNDED, lazy);
                if (!lazy && eat("+")) {
                    item = enclose(Op.ATOMIC, item);
                }
            } else if (eat("{")) {
                int min = count(-1);
                boolean range = eat(",");
                int max = range ? count(UNBOUNDED) : min;
                if (!eat("}") || max < min || (min < 0 && (max < 0 || max == UNBOUNDED))) {
                    throw unsupported("a { that starts no count");
                }
                // Unlike in Java, the + of x{1,3}+ and the ? of x{3}? are second quantifiers.
                item = repeat(item, Math.max(min, 0), max, range && eat("?"));
            } else {
                return item;
            }
        }
        throw unsupported("more than " + MAX_STACKED + " quantifiers in a row");
    }

    private int count(int absent) {
        int start = at;
        int value = 0;
        while (at < pattern.length() && pattern.charAt(at) >= '0' && pattern.charAt(at) <= '9') {
            value = value * 10 + (next() - '0');
            checkSize(value);
        }
        return at == start ? absent : value;
    }

    private Fragment repeat(Fragment item, int min, int max, boolean lazy) {
        if (item.mayBeEmpty() && max > 1) {
            throw unsupported("a repetition of something that can be empty");
        }
        List<Instruction> code = new ArrayList<>();
        for (int i = 0; i < min; i++) {
            append(code, item.code());
        }
        boolean loop = max == UNBOUNDED;
        int rounds = loop ? 1 : max - min;
        int roundSize = (lazy ? 2 : 1) + item.code().size() + (loop ? 1 : 0);
        checkSize((long) rounds * roundSize);
        for (int left = rounds; left > 0; left--) {
            if (lazy) {
                code.add(new Instruction(Op.FORK, 2));
                code.add(new Instruction(Op.JUMP, left * roundSize - 1));
            } else {
                code.add(new Instruction(Op.FORK, left * roundSize));
            }
            append(code, item.code());
        }
        if (loop) {
            code.add(new Instruction(Op.JUMP, 1 - roundSize));
        }
        return new Fragment(code, min == 0 || item.mayBeEmpty());
    }

    private Fragment atom() {
        if (eat("(")) {
            return group();
        } else if (eat("[")) {
            return one(bracket());
        } else if (eat(".")) {
            return one(NOT_NEWLINE);
        } else if (sees("*") || sees("+") || sees("?") || sees("{")) {
            throw malformed("a quantifier with nothing to repeat");
        }
        Fragment anchor = anchor();
        if (anchor != null) {
            return anchor;
        }
        CharClass named = namedClass(CharClass.BARE_WORD);
        if (named != null) {
            return one(named);
        }
        int start = at;
        int c = character();
        if (ignoreCase && at < pattern.length()) {
            // Oniguruma lets these pairs match a sharp s or a ligature.
            String pair = pattern.substring(start, at + 1).toLowerCase(Locale.ROOT);
            if (List.of("ss", "st", "ff", "fi", "fl").contains(pair)) {
                throw unsupported("\"" + pair + "\" with case ignored");
            }
        }
        IntList bounds = new IntList();
        addRange(bounds, c, c);
        return one(CharClass.ranges(bounds.toArray()));
    }

    /** Compiles an anchor as the look-arounds that define it. */
    private @Nullable Fragment anchor() {
        String meaning;
        if (eat("^")) {
            meaning = "(?<![\\s\\S])|(?<=\\n)(?=[\\s\\S])";
        } else if (eat("$")) {
            meaning = "(?!.)";
        } else if (eat("\\A")) {
            meaning = "(?<![\\s\\S])";
        } else if (eat("\\z")) {
            meaning = "(?![\\s\\S])";
        } else if (eat("\\b")) {
            meaning = "(?<=\\w)(?!\\w)|(?<!\\w)(?=\\w)";
        } else if (eat("\\B")) {
            meaning = "(?<=\\w)(?=\\w)|(?<!\\w)(?!\\w)";
        } else {
            return null;
        }
        return new Fragment(compile(meaning), true);
    }

    private Fragment group() {
        Op op = null;
        boolean outerIgnoreCase = ignoreCase;
        if (eat("?=")) {
            op = Op.AHEAD;
        } else if (eat("?!")) {
            op = Op.NOT_AHEAD;
        } else if (eat("?>")) {
            op = Op.ATOMIC;
        } else if (eat("?<=")) {
            op = Op.BEHIND;
        } else if (eat("?<!")) {
            op = Op.NOT_BEHIND;
        } else if (eat("?i:")) {
            ignoreCase = true;
        } else if (!eat("?:") && sees("?")) {
            throw unsupported("the group (" + pattern.substring(at, Math.min(at + 3, pattern.length())));
        }
        descend();
        Fragment body = alternatives();
        depth--;
        ignoreCase = outerIgnoreCase;
        if (!eat(")")) {
            throw malformed("a ( that is never closed");
        }
        if (op == Op.BEHIND || op == Op.NOT_BEHIND) {
            if (body.code().size() != 1 || body.mayBeEmpty()) {
                throw unsupported("a look-behind of other than one character");
            }
            return new Fragment(
                    List.of(new Instruction(op, 0, body.code().getFirst().set())), true);
        }
        return op == null ? body : enclose(op, body);
    }

    private static Fragment enclose(Op op, Fragment body) {
        List<Instruction> code = new ArrayList<>();
        code.add(new Instruction(op, body.code().size() + 2));
        append(code, body.code());
        code.add(new Instruction(Op.MATCH, 0));
        return new Fragment(code, op != Op.ATOMIC || body.mayBeEmpty());
    }

    /** Reads what follows a {@code [}. */
    private CharClass bracket() {
        descend();
        boolean negated = eat("^");
        if (negated && ignoreCase) {
            throw unsupported("a negated class with case ignored");
        }
        List<CharClass> operands = new ArrayList<>();
        do {
            operands.add(members());
        } while (eat("&&"));
        if (!eat("]")) {
            throw malformed("a [ that is never closed");
        }
        depth--;
        CharClass set = operands.size() == 1 ? operands.getFirst() : CharClass.intersection(operands);
        return negated ? set.negate() : set;
    }

    private CharClass members() {
        List<CharClass> parts = new ArrayList<>();
        IntList bounds = new IntList();
        // The first member is read whatever it is, so a leading ] is an ordinary character.
        do {
            if (sees("[:")) {
                throw unsupported("a POSIX class");
            } else if (sees("&&") || (sees("]") && pattern.startsWith("&&", at - 2))) {
                throw unsupported("&& with nothing on one side");
            }
            CharClass named = eat("[") ? bracket() : namedClass(CharClass.WORD);
            if (named != null) {
                parts.add(named);
                continue;
            }
            int first = character();
            int last = !sees("-]") && !sees("-&&") && eat("-") ? character() : first;
            if (last < first) {
                throw malformed("a range that runs backwards");
            }
            addRange(bounds, first, last);
        } while (at < pattern.length() && !sees("]") && !sees("&&"));
        parts.add(CharClass.ranges(bounds.toArray()));
        return CharClass.union(parts);
    }

    private void addRange(IntList bounds, int first, int last) {
        bounds.addAll(new int[] {first, last});
        if (!ignoreCase) {
            return;
        }
        if (last >= 0x80) {
            throw unsupported("a character beyond ASCII with case ignored");
        }
        for (int c = first; c <= last; c++) {
            if (Character.isLetter(c)) {
                int lower = c | 0x20;
                // The long s and the Kelvin sign are all that fold to one ASCII letter.
                int exotic = lower == 's' ? 0x17F : lower == 'k' ? 0x212A : c;
                bounds.addAll(new int[] {c ^ 0x20, c ^ 0x20, exotic, exotic});
            }
        }
    }

    /** Reads an escape that stands for a class, if one comes next. */
    private @Nullable CharClass namedClass(CharClass word) {
        if (!sees("\\") || at + 1 == pattern.length() || "sSdDwWpP".indexOf(pattern.charAt(at + 1)) < 0) {
            return null;
        }
        at++;
        int letter = next();
        CharClass set = switch (letter) {
            case 's', 'S' -> CharClass.SPACE;
            case 'd', 'D' -> CharClass.categories("nd");
            case 'w', 'W' -> word;
            default -> property();
        };
        return Character.isUpperCase(letter) ? set.negate() : set;
    }

    private CharClass property() {
        int close = pattern.indexOf('}', at);
        if (!eat("{") || close < 0) {
            throw unsupported("\\p with no name in braces");
        }
        boolean negated = eat("^");
        String name = pattern.substring(at, close);
        CharClass set = ignoreCase ? null : CharClass.property(name);
        if (set == null) {
            throw unsupported("the property \\p{" + name + "}" + (ignoreCase ? " with case ignored" : ""));
        }
        at = close + 1;
        return negated ? set.negate() : set;
    }

    /** Reads one character, plain or escaped. */
    private int character() {
        int c = next();
        if (c != '\\') {
            return c;
        }
        c = next();
        return switch (c) {
            case 't' -> '\t';
            case 'n' -> '\n';
            case 'v' -> 0x0B;
            case 'f' -> '\f';
            case 'r' -> '\r';
            case 'u' -> hex(4, 0xFFFF);
            case 'x' -> {
                if (!eat("{")) {
                    yield hex(2, 0x7F); // A larger one is a raw byte to Oniguruma.
                }
                int value = hex(pattern.indexOf('}', at) - at, Character.MAX_CODE_POINT);
                at++;
                yield value;
            }
            default -> {
                if (c < 0x80 && Character.isLetterOrDigit(c)) {
                    throw unsupported("the escape \\" + (char) c);
                }
                yield c;
            }
        };
    }

    private int hex(int digits, int largest) {
        long value = digits > 0 && digits <= 8 ? 0 : -1;
        for (int i = 0; i < digits && value >= 0; i++) {
            int c = next();
            value = HexFormat.isHexDigit(c) ? value * 16 + HexFormat.fromHexDigit(c) : -1;
        }
        if (value < 0 || value > largest) {
            throw unsupported("a hexadecimal escape that names no character");
        }
        return (int) value;
    }

    private static Fragment one(CharClass set) {
        return new Fragment(List.of(new Instruction(Op.CHAR, 0, set)), false);
    }

    private static void append(List<Instruction> code, List<Instruction> more) {
        checkSize(code.size() + (long) more.size());
        code.addAll(more);
    }

    private void descend() {
        if (++depth > MAX_DEPTH) {
            throw new IsomerException(Reason.TOO_LONG, "nests more than " + MAX_DEPTH + " deep");
        }
    }

    private boolean sees(String text) {
        return pattern.startsWith(text, at);
    }

    private boolean eat(String text) {
        boolean seen = sees(text);
        at += seen ? text.length() : 0;
        return seen;
    }

    private int next() {
        if (at == pattern.length()) {
            throw malformed("an early end");
        }
        int c = pattern.codePointAt(at);
        at += Character.charCount(c);
        return c;
    }

    private IsomerException malformed(String what) {
        return new IsomerException(Reason.INVALID_INPUT, "has " + what + " near character " + at);
    }

    private IsomerException unsupported(String what) {
        return new IsomerException(
                Reason.UNSUPPORTED, "has " + what + " near character " + at + ", which is not supported");
    }
}
