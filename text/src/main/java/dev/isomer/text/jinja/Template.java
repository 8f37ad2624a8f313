package dev.isomer.text.jinja;

import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A parsed chat template. It is immutable, and any number of threads may render it at once. */
public final class Template {
    private final List<Statement> body;
    private final String name;

    private Template(List<Statement> body, String name) {
        this.body = body;
        this.name = name;
    }

    /**
     * Parses a template.
     *
     * @param name what error messages call the template, such as its file's name
     * @throws IsomerException if the source is malformed, passes a limit, or uses an unknown tag, filter or test
     */
    public static Template parse(String source, String name) {
        try {
            return new Template(Parser.parse(Lexer.tokens(source)), name);
        } catch (TemplateError refusal) {
            throw refusal.in(name);
        }
    }

    /** Renders the template as {@link #render(Map, Clock)} does, at the local time. */
    public String render(Map<String, ?> variables) {
        return run(variables, null, null);
    }

    /** Renders the template, and shows {@code listener} each part of the text as it is written. The listener may throw. */
    public String renderWatched(Map<String, ?> variables, Consumer<String> listener) {
        return run(variables, null, listener);
    }

    /**
     * Renders the template.
     *
     * @param variables nulls, booleans, integers, doubles, strings, and lists and maps of these; a map's iteration
     *     order is the order that the template sees
     * @param clock the time that {@code strftime_now} reads
     * @throws IsomerException if a variable has another type, or the template fails, raises or passes a limit
     */
    public String render(Map<String, ?> variables, Clock clock) {
        return run(variables, clock, null);
    }

    /** A null clock stands for the system's, whose time zone takes milliseconds to load and is seldom needed. */
    private String run(Map<String, ?> variables, @Nullable Clock clock, @Nullable Consumer<String> listener) {
        try {
            RenderBudget budget = new RenderBudget();
            return new Evaluator(budget, clock)
                    .render(body, Variables.copy(variables, budget), new OutputBuffer(budget, listener));
        } catch (TemplateError refusal) {
            throw refusal.in(name);
        }
    }
}
