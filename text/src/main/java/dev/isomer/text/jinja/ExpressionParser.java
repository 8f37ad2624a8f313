package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses expressions with Jinja2's grammar, in which a filter binds tighter than any binary operator. */
final class ExpressionParser {
    private static final Expression.Precedence[] PRECEDENCES = Expression.Precedence.values();

    private final TokenCursor cursor;

    /** Unknown filters and tests. Jinja2 lets one stand under a condition, and fails only if it is reached. */
    final List<TemplateError> unknown = new ArrayList<>();

    /** Which of a macro's special names have been read. */
    final Set<String> specials = new HashSet<>();

    ExpressionParser(TokenCursor cursor) {
        this.cursor = cursor;
    }

    /** Forgets the unknown names found since there were {@code count}, because they lie under a condition. */
    void deferUnknown(int count) {
        while (unknown.size() > count) {
            unknown.removeLast();
        }
    }

    /** An expression, or several with commas between them. */
    Expression tuple(boolean allowConditional) {
        int line = cursor.line();
        Expression first = allowConditional ? expression() : chain(0);
        if (!cursor.sees(",")) {
            return first;
        }
        List<Expression> items = new ArrayList<>(List.of(first));
        while (cursor.accept(",")
                && !cursor.sees(")")
                && !cursor.sees(Token.Kind.TAG_CLOSE)
                && !cursor.sees(Token.Kind.PRINT_CLOSE)) {
            items.add(allowConditional ? expression() : chain(0));
        }
        return new Expression.Items(line, items, true);
    }

    Expression expression() {
        cursor.descend();
        int line = cursor.line();
        int known = unknown.size();
        Expression result = chain(0);
        while (cursor.accept("if")) {
            Expression condition = chain(0);
            Expression otherwise = cursor.accept("else")
                    ? expression()
                    : new Expression.Literal(line, new Undefined("an inline 'if' was false and has no 'else'"));
            result = new Expression.Conditional(line, condition, result, otherwise);
            deferUnknown(known);
        }
        cursor.ascend();
        return result;
    }

    private Expression chain(int level) {
        if (level == PRECEDENCES.length) {
            return filtersAndTests(unary());
        }
        int line = cursor.line();
        Expression.Precedence precedence = PRECEDENCES[level];
        if (precedence == Expression.Precedence.COMPARISON && cursor.accept("not")) {
            cursor.descend();
            Expression operand = chain(level);
            cursor.ascend();
            return new Expression.Unary(line, "not", operand);
        }
        Expression first = chain(level + 1);
        if (nextOperator() != precedence) {
            return first;
        }
        List<Expression.Link> links = new ArrayList<>();
        while (nextOperator() == precedence) {
            Token token = cursor.next();
            String operator = token.is("not") && cursor.accept("in") ? "not in" : token.text();
            links.add(new Expression.Link(token.line(), operator, chain(level + 1)));
        }
        return new Expression.Chain(line, precedence, first, links);
    }

    private Expression.@Nullable Precedence nextOperator() {
        if (!cursor.sees(Token.Kind.SYMBOL) && !cursor.sees(Token.Kind.NAME)) {
            return null;
        }
        return switch (cursor.peek().text()) {
            case "or" -> Expression.Precedence.OR;
            case "and" -> Expression.Precedence.AND;
            case "==", "!=", "<", "<=", ">", ">=", "in" -> Expression.Precedence.COMPARISON;
            case "not" -> cursor.peek(1).is("in") ? Expression.Precedence.COMPARISON : null;
            case "+", "-" -> Expression.Precedence.SUM;
            case "~" -> Expression.Precedence.CONCATENATION;
            case "*", "/", "//", "%" -> Expression.Precedence.PRODUCT;
            case "**" -> Expression.Precedence.POWER;
            default -> null;
        };
    }

    private Expression unary() {
        if (!cursor.sees("-") && !cursor.sees("+")) {
            return postfix(primary());
        }
        Token sign = cursor.next();
        cursor.descend();
        Expression operand = unary();
        cursor.ascend();
        return new Expression.Unary(sign.line(), sign.text(), operand);
    }

    private Expression primary() {
        int line = cursor.line();
        if (cursor.sees(Token.Kind.NAME)) {
            return name(line, cursor.name());
        } else if (cursor.sees(Token.Kind.STRING)) {
            StringBuilder text = new StringBuilder();
            while (cursor.sees(Token.Kind.STRING)) {
                text.append(cursor.next().text());
            }
            return new Expression.Literal(line, text.toString());
        } else if (cursor.sees(Token.Kind.INTEGER)) {
            Long value = PythonNumbers.parseInteger(cursor.peek().text(), 0);
            if (value == null) {
                throw cursor.expected("a number");
            }
            cursor.next();
            return new Expression.Literal(line, value);
        } else if (cursor.sees(Token.Kind.FLOAT)) {
            return new Expression.Literal(line, Double.parseDouble(cursor.next().text()));
        } else if (cursor.accept("(")) {
            Expression inner = cursor.sees(")") ? new Expression.Items(line, List.of(), true) : tuple(true);
            cursor.expect(")");
            return inner;
        } else if (cursor.accept("[")) {
            List<Expression> items = new ArrayList<>();
            while (cursor.another(items.isEmpty(), "]")) {
                items.add(expression());
            }
            return new Expression.Items(line, items, false);
        } else if (cursor.accept("{")) {
            return dict(line);
        }
        throw cursor.expected("an expression");
    }

    private Expression name(int line, String name) {
        if (name.equals("caller") || name.equals("varargs") || name.equals("kwargs")) {
            specials.add(name);
        }
        return switch (name) {
            case "true", "True" -> new Expression.Literal(line, true);
            case "false", "False" -> new Expression.Literal(line, false);
            case "none", "None" -> new Expression.Literal(line, None.NONE);
            default -> new Expression.Name(line, name);
        };
    }

    private Expression dict(int line) {
        List<Expression> keys = new ArrayList<>();
        List<Expression> values = new ArrayList<>();
        while (cursor.another(keys.isEmpty(), "}")) {
            keys.add(expression());
            cursor.expect(":");
            values.add(expression());
        }
        return new Expression.Dict(line, keys, values);
    }

    private Expression postfix(Expression start) {
        Expression result = start;
        while (true) {
            int line = cursor.line();
            if (cursor.accept(".")) {
                result = cursor.sees(Token.Kind.INTEGER)
                        ? new Expression.Index(line, result, primary())
                        : new Expression.Attribute(line, result, cursor.name());
            } else if (cursor.accept("[")) {
                result = subscript(line, result);
                cursor.expect("]");
            } else if (cursor.sees("(")) {
                result = new Expression.Call(line, result, arguments());
            } else {
                return result;
            }
        }
    }

    private Expression subscript(int line, Expression owner) {
        Expression none = new Expression.Literal(line, None.NONE);
        Expression start = cursor.sees(":") ? none : expression();
        if (!cursor.accept(":")) {
            return new Expression.Index(line, owner, start);
        }
        Expression stop = cursor.sees(":") || cursor.sees("]") ? none : expression();
        Expression step = cursor.accept(":") && !cursor.sees("]") ? expression() : none;
        return new Expression.Slice(line, owner, start, stop, step);
    }

    private Expression filtersAndTests(Expression start) {
        Expression result = start;
        while (true) {
            if (cursor.accept("|")) {
                result = filter(result);
            } else if (cursor.accept("is")) {
                result = test(result);
            } else {
                return result;
            }
        }
    }

    /** The filter whose name comes next. */
    Expression filter(Expression subject) {
        int line = cursor.line();
        String name = cursor.name();
        if (!Filters.exists(name)) {
            unknown.add(TemplateError.unknown("filter", name).at(line));
        }
        return new Expression.Filter(line, subject, name, cursor.sees("(") ? arguments() : List.of());
    }

    private Expression test(Expression subject) {
        int line = cursor.line();
        boolean negated = cursor.accept("not");
        String name = cursor.name();
        if (!Tests.exists(name)) {
            unknown.add(TemplateError.unknown("test", name).at(line));
        }
        List<Expression.Argument> arguments = List.of();
        if (cursor.sees("(")) {
            arguments = arguments();
        } else if (seesBareArgument()) {
            arguments = List.of(new Expression.Argument("", postfix(primary())));
        }
        Expression test = new Expression.Test(line, subject, name, arguments);
        return negated ? new Expression.Unary(line, "not", test) : test;
    }

    private boolean seesBareArgument() {
        return switch (cursor.peek().kind()) {
            case NAME -> !cursor.sees("else") && !cursor.sees("or") && !cursor.sees("and");
            case STRING, INTEGER, FLOAT -> true;
            default -> cursor.sees("[") || cursor.sees("{");
        };
    }

    private List<Expression.Argument> arguments() {
        cursor.expect("(");
        List<Expression.Argument> arguments = new ArrayList<>();
        boolean keywords = false;
        while (cursor.another(arguments.isEmpty(), ")")) {
            String name = "";
            if (cursor.sees("*") || cursor.sees("**")) {
                name = cursor.next().text();
            } else if (keywords || cursor.peek(1).is("=")) {
                keywords = true;
                name = cursor.name();
                cursor.expect("=");
            }
            arguments.add(new Expression.Argument(name, expression()));
        }
        return arguments;
    }
}
