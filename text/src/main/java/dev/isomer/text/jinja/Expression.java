package dev.isomer.text.jinja;

import java.util.List;

/** An expression of the syntax tree. Runs of operators are flat, so that a long sum does not make a deep tree. */
sealed interface Expression {
    int line();

    record Literal(int line, Object value) implements Expression {}

    record Name(int line, String name) implements Expression {}

    record Items(int line, List<Expression> items, boolean tuple) implements Expression {}

    record Dict(int line, List<Expression> keys, List<Expression> values) implements Expression {}

    record Attribute(int line, Expression owner, String name) implements Expression {}

    record Index(int line, Expression owner, Expression key) implements Expression {}

    /** A bound that the source leaves out is the literal {@code none}. */
    record Slice(int line, Expression owner, Expression start, Expression stop, Expression step)
            implements Expression {}

    record Unary(int line, String operator, Expression operand) implements Expression {}

    /** Operators of one precedence, applied from the left. */
    record Chain(int line, Precedence precedence, Expression first, List<Link> links) implements Expression {}

    record Conditional(int line, Expression condition, Expression then, Expression otherwise) implements Expression {}

    record Call(int line, Expression callee, List<Argument> arguments) implements Expression {}

    record Filter(int line, Expression subject, String name, List<Argument> arguments) implements Expression {}

    record Test(int line, Expression subject, String name, List<Argument> arguments) implements Expression {}

    /** The text that a body renders: the subject of a filter block, and the value of a block {@code set}. */
    record Capture(int line, List<Statement> body) implements Expression {}

    record Link(int line, String operator, Expression operand) {}

    /** The name is a keyword, or empty for a positional argument, or {@code *} or {@code **} for one that is spread. */
    record Argument(String name, Expression value) {}

    /** From the loosest to the tightest. */
    enum Precedence {
        OR,
        AND,
        COMPARISON,
        SUM,
        CONCATENATION,
        PRODUCT,
        POWER
    }
}
