package dev.isomer.text.jinja;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A statement of the syntax tree. A target is a name, a tuple of targets, or an attribute of a namespace. */
sealed interface Statement {
    int line();

    record Print(int line, Expression value) implements Statement {}

    record If(int line, List<Branch> branches, List<Statement> otherwise) implements Statement {}

    record For(
            int line,
            Expression target,
            Expression items,
            @Nullable Expression condition,
            boolean recursive,
            List<Statement> body,
            List<Statement> otherwise)
            implements Statement {}

    record Assign(int line, Expression target, Expression value) implements Statement {}

    /** A body in a scope of its own, which starts with the given assignments. */
    record With(int line, List<Assign> assignments, List<Statement> body) implements Statement {}

    /** Of {@code caller}, {@code varargs} and {@code kwargs}, a macro accepts the {@code specials} that it mentions. */
    record Macro(
            int line,
            String name,
            List<String> parameters,
            Map<String, Expression> defaults,
            Set<String> specials,
            List<Statement> body)
            implements Statement {}

    record CallBlock(int line, Expression.Call call, Macro caller) implements Statement {}

    /** {@code break} or {@code continue}. */
    record Jump(int line, boolean leavesLoop) implements Statement {}

    record Branch(Expression condition, List<Statement> body) {}
}
