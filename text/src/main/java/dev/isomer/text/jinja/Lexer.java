package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.List;

/** Cuts source into tokens, and applies white-space control with {@code trim_blocks} and {@code lstrip_blocks} on. */
final class Lexer {
    private final String source;
    private final List<Token> tokens = new ArrayList<>();
    private int at;
    private int line = 1;
    private int linesCountedTo;

    private Lexer(String source) {
        this.source = source;
    }

    static List<Token> tokens(String source) {
        if (source.length() > TemplateLimits.SOURCE_CHARACTERS) {
            throw TemplateError.limit("the source", TemplateLimits.SOURCE_CHARACTERS, "characters");
        }
        // Like Jinja2, read every line ending as \n, in string literals too, and drop one at the end.
        String clean = source.replace("\r\n", "\n").replace('\r', '\n');
        int start = clean.startsWith("\uFEFF") ? 1 : 0;
        Lexer lexer = new Lexer(clean.substring(start, clean.length() - (clean.endsWith("\n") ? 1 : 0)));
        try {
            lexer.template();
        } catch (TemplateError refusal) {
            throw refusal.at(lexer.line());
        }
        return lexer.tokens;
    }

    private void template() {
        for (int open = nextOpening(); open >= 0; open = nextOpening()) {
            textBefore(open);
            char kind = peek(open + 1);
            int inside = afterOpening(open);
            int rawClose = kind == '%' ? closeOfBareTag(inside, "raw") : -1;
            if (kind == '#') {
                comment(inside);
            } else if (rawClose >= 0) {
                raw(rawClose);
            } else {
                tag(inside, kind == '%');
            }
        }
        if (at < source.length()) {
            emit(Token.Kind.TEXT, source.substring(at), source.length());
        }
        emit(Token.Kind.END, "", at);
    }

    private int nextOpening() {
        int open = source.indexOf('{', at);
        while (open >= 0 && "{%#".indexOf(peek(open + 1)) < 0) {
            open = source.indexOf('{', open + 1);
        }
        return open;
    }

    private int afterOpening(int open) {
        return open + (isSign(peek(open + 2)) ? 3 : 2);
    }

    private void textBefore(int open) {
        char sign = peek(open + 2);
        int end = open;
        if (sign == '-') {
            while (end > at && PythonStrings.isSpace(peek(end - 1))) {
                end--;
            }
        } else if (sign != '+' && peek(open + 1) != '{') {
            int indent = open;
            while (indent > at && peek(indent - 1) != '\n' && PythonStrings.isSpace(peek(indent - 1))) {
                indent--;
            }
            if (indent == 0 || peek(indent - 1) == '\n') {
                end = indent;
            }
        }
        if (end > at) {
            emit(Token.Kind.TEXT, source.substring(at, end), open);
        }
        at = open;
    }

    private void comment(int inside) {
        int close = source.indexOf("#}", inside);
        if (close < 0) {
            throw TemplateError.invalid("the comment is never closed with '#}'");
        }
        at = afterClosing(close > inside && isSign(peek(close - 1)) ? close - 1 : close, true);
    }

    private void raw(int close) {
        int start = afterClosing(close, false);
        for (int open = source.indexOf("{%", start); open >= 0; open = source.indexOf("{%", open + 2)) {
            int end = closeOfBareTag(afterOpening(open), "endraw");
            if (end >= 0) {
                at = start;
                textBefore(open);
                at = afterClosing(end, true);
                return;
            }
        }
        throw TemplateError.invalid("'raw' is never closed with 'endraw'");
    }

    /** Where the closing delimiter starts if the tag holds just this word, or else -1. */
    private int closeOfBareTag(int inside, String word) {
        int start = afterSpace(inside);
        if (!source.startsWith(word, start)) {
            return -1;
        }
        int close = afterSpace(start + word.length());
        return closes(close, true) ? close : -1;
    }

    private boolean closes(int index, boolean block) {
        boolean signed = peek(index) == '-' || (block && peek(index) == '+');
        return source.startsWith(block ? "%}" : "}}", signed ? index + 1 : index);
    }

    private int afterClosing(int close, boolean trimNewline) {
        return switch (peek(close)) {
            case '-' -> afterSpace(close + 3);
            case '+' -> close + 3;
            default -> close + (trimNewline && peek(close + 2) == '\n' ? 3 : 2);
        };
    }

    private void tag(int inside, boolean block) {
        int firstLine = line();
        String closing = block ? "%}" : "}}";
        emit(block ? Token.Kind.TAG_OPEN : Token.Kind.PRINT_OPEN, block ? "{%" : "{{", inside);
        int openBraces = 0;
        for (at = afterSpace(at); openBraces > 0 || !closes(at, block); at = afterSpace(at)) {
            if (at == source.length()) {
                throw TemplateError.invalid("the tag is never closed with '" + closing + "'")
                        .at(firstLine);
            }
            char c = peek(at);
            if (c == '"' || c == '\'') {
                string(c);
            } else if (isDigit(c, 10)) {
                number();
            } else if (c == '_' || Character.isLetter(c)) {
                name();
            } else {
                openBraces += c == '{' ? 1 : c == '}' ? -1 : 0;
                symbol(c);
            }
        }
        emit(block ? Token.Kind.TAG_CLOSE : Token.Kind.PRINT_CLOSE, closing, afterClosing(at, block));
    }

    private void name() {
        int end = at;
        while (peek(end) == '_' || Character.isLetterOrDigit(peek(end))) {
            end++;
        }
        emit(Token.Kind.NAME, source.substring(at, end), end);
    }

    private void symbol(char c) {
        if ("+-*/%~[](){}=<>.:|,".indexOf(c) < 0 && !source.startsWith("!=", at)) {
            throw TemplateError.invalid("unexpected character '" + Character.toString(source.codePointAt(at)) + "'");
        }
        char next = peek(at + 1);
        boolean pair = (next == '=' && "=!<>".indexOf(c) >= 0) || (next == c && (c == '*' || c == '/'));
        int end = at + (pair ? 2 : 1);
        emit(Token.Kind.SYMBOL, source.substring(at, end), end);
    }

    private void number() {
        int radix = peek(at) == '0' ? PythonNumbers.radixOfPrefix(peek(at + 1)) : 10;
        int whole = radix == 10 ? afterDigits(at, 10) : afterDigits(at + 2, radix);
        int end = whole;
        // After a dot, as in rows.0.1, digits are an index.
        if (radix == 10 && peek(at - 1) != '.') {
            if (peek(end) == '.' && isDigit(peek(end + 1), 10)) {
                end = afterDigits(end + 1, 10);
            }
            int exponent = end + (isSign(peek(end + 1)) ? 2 : 1);
            if ((peek(end) == 'e' || peek(end) == 'E') && isDigit(peek(exponent), 10)) {
                end = afterDigits(exponent, 10);
            }
        }
        emit(
                end == whole ? Token.Kind.INTEGER : Token.Kind.FLOAT,
                source.substring(at, end).replace("_", ""),
                end);
    }

    private int afterDigits(int start, int radix) {
        int end = start;
        while (isDigit(peek(end), radix) || (peek(end) == '_' && isDigit(peek(end + 1), radix))) {
            end++;
        }
        return end;
    }

    private void string(char quote) {
        StringBuilder value = new StringBuilder();
        int index = at + 1;
        while (peek(index) != quote) {
            if (index >= source.length()) {
                throw TemplateError.invalid("the string is never closed");
            } else if (peek(index) == '\\') {
                index = escape(index + 1, value);
            } else {
                value.append(peek(index++));
            }
        }
        emit(Token.Kind.STRING, value.toString(), index + 1);
    }

    /** Resolves one of Python's escapes, whose letter is at {@code index}, and returns where it ends. */
    private int escape(int index, StringBuilder value) {
        char c = peek(index);
        int simple = "\\'\"abfnrtv".indexOf(c);
        if (simple >= 0) {
            value.append("\\'\"\007\b\f\n\r\t\013".charAt(simple));
        } else if (isDigit(c, 8)) {
            int end = index;
            while (end < index + 3 && isDigit(peek(end), 8)) {
                end++;
            }
            value.append((char) Integer.parseInt(source, index, end, 8));
            return end;
        } else if (c == 'x' || c == 'u' || c == 'U') {
            int end = index + (c == 'x' ? 3 : c == 'u' ? 5 : 9);
            int code = 0;
            for (int i = index + 1; i < end; i++) {
                code = code * 16 + Character.digit(peek(i), 16);
                if (!isDigit(peek(i), 16) || code > Character.MAX_CODE_POINT) {
                    throw TemplateError.invalid("malformed \\" + c + " escape");
                }
            }
            value.appendCodePoint(code);
            return end;
        } else if (c == 'N') {
            throw TemplateError.unknown("escape", "\\N");
        } else if (c != '\n') {
            value.append('\\').append(c);
        }
        return index + 1;
    }

    private void emit(Token.Kind kind, String text, int end) {
        tokens.add(new Token(kind, text, line()));
        at = end;
    }

    private int line() {
        for (; linesCountedTo < at; linesCountedTo++) {
            line += peek(linesCountedTo) == '\n' ? 1 : 0;
        }
        return line;
    }

    private int afterSpace(int start) {
        int end = start;
        while (PythonStrings.isSpace(peek(end))) {
            end++;
        }
        return end;
    }

    private char peek(int index) {
        return index < source.length() ? source.charAt(index) : '\0';
    }

    private static boolean isSign(char c) {
        return c == '-' || c == '+';
    }

    private static boolean isDigit(char c, int radix) {
        return c < 128 && Character.digit(c, radix) >= 0;
    }
}
