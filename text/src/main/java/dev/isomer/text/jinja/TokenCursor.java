package dev.isomer.text.jinja;

import java.util.List;

/** The position in the tokens, and the depth of nesting, that the two parsers share. */
final class TokenCursor {
    private final List<Token> tokens;
    private int at;
    private int depth;

    TokenCursor(List<Token> tokens) {
        this.tokens = tokens;
    }

    Token peek() {
        return peek(0);
    }

    Token peek(int ahead) {
        return tokens.get(Math.min(at + ahead, tokens.size() - 1));
    }

    int line() {
        return peek().line();
    }

    Token next() {
        Token token = peek();
        at++;
        return token;
    }

    boolean sees(String word) {
        return peek().is(word);
    }

    boolean sees(Token.Kind kind) {
        return peek().kind() == kind;
    }

    boolean accept(String word) {
        boolean found = sees(word);
        at += found ? 1 : 0;
        return found;
    }

    void expect(String word) {
        if (!accept(word)) {
            throw expected("'" + word + "'");
        }
    }

    void expect(Token.Kind kind, String description) {
        if (!sees(kind)) {
            throw expected(description);
        }
        at++;
    }

    String name() {
        if (!sees(Token.Kind.NAME)) {
            throw expected("a name");
        }
        return next().text();
    }

    /** Steps over the comma between items, and says whether another item comes before the closing bracket. */
    boolean another(boolean first, String closing) {
        if (!first && !sees(closing) && !accept(",")) {
            throw expected("',' or '" + closing + "'");
        }
        return !accept(closing);
    }

    TemplateError expected(String description) {
        return TemplateError.invalid("expected " + description + ", but found " + peek().describe())
                .at(line());
    }

    void descend() {
        if (++depth > TemplateLimits.SYNTAX_DEPTH) {
            throw TemplateError.limit("the nesting of tags and brackets", TemplateLimits.SYNTAX_DEPTH, "levels")
                    .at(line());
        }
    }

    void ascend() {
        depth--;
    }
}
