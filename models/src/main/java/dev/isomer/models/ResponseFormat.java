package dev.isomer.models;

import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.grammar.GrammarBudget;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The form that an answer's text must have. Tokens that would break it are never chosen. Immutable. */
public final class ResponseFormat {
    private static final ResponseFormat TEXT = new ResponseFormat("text", _ -> null);

    private final String description;
    private final Function<GrammarBudget, @Nullable Grammar> grammar;

    private ResponseFormat(String description, Function<GrammarBudget, @Nullable Grammar> grammar) {
        this.grammar = grammar;
        this.description = description;
    }

    /** Returns the format of any text. */
    public static ResponseFormat text() {
        return TEXT;
    }

    /** Returns the format of any JSON object. */
    public static ResponseFormat json() {
        return new ResponseFormat("json", _ -> Grammar.json());
    }

    /** Returns the format of JSON that follows a schema. A bad or unsupported schema is refused, by keyword and place. */
    public static ResponseFormat jsonSchema(String schema) {
        Grammar compiled = Grammar.schema(Objects.requireNonNull(schema, "schema"));
        return new ResponseFormat("json schema " + schema, _ -> compiled);
    }

    /**
     * Returns what {@link #jsonSchema} does, but each call that uses it compiles the schema, or refuses it. That work is then
     * under the call's admission, timeout and cancellation, which suits a schema that comes with a client's request.
     */
    public static ResponseFormat lazyJsonSchema(String schema) {
        return new ResponseFormat(
                "json schema " + Objects.requireNonNull(schema, "schema"), budget -> Grammar.schema(schema, budget));
    }

    @Nullable
    Grammar grammar(GrammarBudget budget) {
        return grammar.apply(budget);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ResponseFormat that && description.equals(that.description);
    }

    @Override
    public int hashCode() {
        return description.hashCode();
    }

    @Override
    public String toString() {
        return description;
    }
}
