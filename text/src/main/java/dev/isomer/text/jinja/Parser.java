package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Parses tags and text into statements. */
final class Parser {
    private final TokenCursor cursor;
    private final ExpressionParser expressions;

    /** Whether a jump here would have a loop to act on. It cannot leave a body whose text is captured. */
    private boolean inLoop;

    private Parser(List<Token> tokens) {
        cursor = new TokenCursor(tokens);
        expressions = new ExpressionParser(cursor);
    }

    static List<Statement> parse(List<Token> tokens) {
        Parser parser = new Parser(tokens);
        try {
            List<Statement> body = parser.statements(List.of());
            if (!parser.expressions.unknown.isEmpty()) {
                throw parser.expressions.unknown.getFirst();
            }
            return body;
        } catch (TemplateError refusal) {
            throw refusal.at(parser.cursor.line());
        }
    }

    /** Parses up to the end of the template, or up to the name of a tag in {@code ends}. */
    private List<Statement> statements(List<String> ends) {
        List<Statement> body = new ArrayList<>();
        while (!cursor.sees(Token.Kind.END)) {
            Token token = cursor.next();
            if (token.kind() == Token.Kind.TEXT) {
                body.add(new Statement.Print(token.line(), new Expression.Literal(token.line(), token.text())));
            } else if (token.kind() == Token.Kind.PRINT_OPEN) {
                body.add(new Statement.Print(token.line(), expressions.tuple(true)));
                cursor.expect(Token.Kind.PRINT_CLOSE, "'}}'");
            } else if (cursor.sees(Token.Kind.NAME)
                    && ends.contains(cursor.peek().text())) {
                break;
            } else {
                body.add(tag(ends));
                cursor.expect(Token.Kind.TAG_CLOSE, "'%}'");
            }
        }
        return body;
    }

    /** Parses the close of the current tag and the body after it, up to the name of the tag that ends the body. */
    private List<Statement> section(int line, String tag, boolean jumps, String... ends) {
        cursor.accept(":");
        cursor.expect(Token.Kind.TAG_CLOSE, "'%}'");
        boolean outer = inLoop;
        inLoop = jumps;
        cursor.descend();
        List<Statement> body = statements(List.of(ends));
        cursor.ascend();
        inLoop = outer;
        if (cursor.sees(Token.Kind.END)) {
            throw TemplateError.invalid("'" + tag + "' is never closed with 'end" + tag + "'")
                    .at(line);
        }
        return body;
    }

    /** Parses a tag's last section and the name of its end tag. */
    private List<Statement> block(int line, String tag, boolean jumps) {
        List<Statement> body = section(line, tag, jumps, "end" + tag);
        cursor.next();
        return body;
    }

    private Statement tag(List<String> ends) {
        int line = cursor.line();
        String tag = cursor.name();
        return switch (tag) {
            case "if" -> conditional(line);
            case "for" -> loop(line);
            case "set" -> assignment(line);
            case "with" -> with(line);
            case "macro" -> macro(line);
            case "call" -> call(line);
            case "filter" -> new Statement.Print(line, capture(line, tag, true));
            case "generation" -> new Statement.With(line, List.of(), block(line, tag, false));
            case "break", "continue" -> {
                if (!inLoop) {
                    throw TemplateError.invalid("'" + tag + "' is not directly inside a loop")
                            .at(line);
                }
                yield new Statement.Jump(line, tag.equals("break"));
            }
            default -> {
                if (tag.startsWith("end") || tag.equals("else") || tag.equals("elif")) {
                    String wanted = ends.isEmpty() ? "no block is open" : "expected '" + ends.getLast() + "'";
                    throw TemplateError.invalid("unexpected '" + tag + "': " + wanted)
                            .at(line);
                }
                throw TemplateError.unknown("tag", tag).at(line);
            }
        };
    }

    private Statement conditional(int line) {
        int known = expressions.unknown.size();
        List<Statement.Branch> branches = new ArrayList<>();
        do {
            Expression condition = expressions.tuple(false);
            branches.add(new Statement.Branch(condition, section(line, "if", inLoop, "elif", "else", "endif")));
        } while (cursor.accept("elif"));
        List<Statement> otherwise = cursor.next().is("else") ? block(line, "if", inLoop) : List.of();
        expressions.deferUnknown(known);
        return new Statement.If(line, branches, otherwise);
    }

    private Statement loop(int line) {
        Expression target = targets();
        cursor.expect("in");
        Expression items = expressions.tuple(false);
        Expression condition = cursor.accept("if") ? expressions.expression() : null;
        boolean recursive = cursor.accept("recursive");
        List<Statement> body = section(line, "for", true, "else", "endfor");
        List<Statement> otherwise = cursor.next().is("else") ? block(line, "for", inLoop && !recursive) : List.of();
        return new Statement.For(line, target, items, condition, recursive, body, otherwise);
    }

    private Statement assignment(int line) {
        Expression target = targets();
        return new Statement.Assign(
                line, target, cursor.accept("=") ? expressions.tuple(true) : capture(line, "set", false));
    }

    /** Parses filters and then the body that they apply to. */
    private Expression capture(int line, String tag, boolean startsWithFilter) {
        List<Statement> body = new ArrayList<>();
        Expression result = new Expression.Capture(line, body);
        if (startsWithFilter) {
            result = expressions.filter(result);
        }
        while (cursor.accept("|")) {
            result = expressions.filter(result);
        }
        body.addAll(block(line, tag, false));
        return result;
    }

    private Statement with(int line) {
        List<Statement.Assign> assignments = new ArrayList<>();
        while (!cursor.sees(Token.Kind.TAG_CLOSE)) {
            if (!assignments.isEmpty()) {
                cursor.expect(",");
            }
            Expression target = targets();
            cursor.expect("=");
            assignments.add(new Statement.Assign(line, target, expressions.expression()));
        }
        return new Statement.With(line, assignments, block(line, "with", inLoop));
    }

    private Expression targets() {
        Expression first = target();
        if (!cursor.sees(",")) {
            return first;
        }
        List<Expression> items = new ArrayList<>(List.of(first));
        while (cursor.accept(",") && !cursor.sees(")")) {
            items.add(target());
        }
        return new Expression.Items(first.line(), items, true);
    }

    private Expression target() {
        int line = cursor.line();
        if (cursor.accept("(")) {
            cursor.descend();
            Expression inner = targets();
            cursor.ascend();
            cursor.expect(")");
            return inner;
        }
        String name = cursor.name();
        if (List.of("true", "True", "false", "False", "none", "None").contains(name)) {
            throw TemplateError.invalid("cannot assign to '" + name + "'");
        }
        Expression variable = new Expression.Name(line, name);
        return cursor.accept(".") ? new Expression.Attribute(line, variable, cursor.name()) : variable;
    }

    private Statement macro(int line) {
        String name = cursor.name();
        Map<String, Expression> defaults = new HashMap<>();
        return macroBody(line, "macro", name, parameters(defaults), defaults);
    }

    private Statement call(int line) {
        Map<String, Expression> defaults = new HashMap<>();
        List<String> parameters = cursor.sees("(") ? parameters(defaults) : List.of();
        if (!(expressions.expression() instanceof Expression.Call call)) {
            throw TemplateError.invalid("'call' needs a call to a macro");
        }
        return new Statement.CallBlock(line, call, macroBody(line, "call", "caller", parameters, defaults));
    }

    private List<String> parameters(Map<String, Expression> defaults) {
        List<String> parameters = new ArrayList<>();
        cursor.expect("(");
        while (cursor.another(parameters.isEmpty(), ")")) {
            String name = cursor.name();
            parameters.add(name);
            if (cursor.sees("=") || !defaults.isEmpty()) {
                cursor.expect("=");
                defaults.put(name, expressions.expression());
            }
        }
        return parameters;
    }

    private Statement.Macro macroBody(
            int line, String tag, String name, List<String> parameters, Map<String, Expression> defaults) {
        Set<String> outer = new HashSet<>(expressions.specials);
        expressions.specials.clear();
        List<Statement> body = block(line, tag, false);
        Set<String> specials = new HashSet<>(expressions.specials);
        for (String parameter : parameters) {
            specials.remove(parameter);
        }
        expressions.specials.addAll(outer);
        return new Statement.Macro(line, name, parameters, defaults, specials, body);
    }
}
