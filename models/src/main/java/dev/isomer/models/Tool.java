package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.ChatTool;
import dev.isomer.text.chat.JsonArguments;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A function that a model may ask its caller to run. Immutable. */
public final class Tool {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_.-]{1,128}");

    private final String name;
    private final String description;
    private final String parameters;
    private final boolean strict;

    private Tool(String name, String description, String parameters, boolean strict) {
        this.name = name;
        this.description = Objects.requireNonNull(description, "description");
        this.parameters = parameters;
        this.strict = strict;
    }

    /**
     * Returns a tool.
     *
     * @param name 1 to 128 ASCII letters, digits, underscores, dots and hyphens
     * @param description what it does, for the model to read; may be empty
     * @param parameters the JSON Schema of the object that holds its arguments
     */
    public static Tool of(String name, String description, String parameters) {
        if (!NAME.matcher(name).matches()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A tool's name must be 1 to 128 ASCII letters, digits, underscores, dots and hyphens, but is \""
                            + name.substring(0, Math.min(name.length(), 200)) + "\".");
        }
        var _ = JsonArguments.object(parameters, "The parameters of the tool " + name);
        return new Tool(name, description, parameters, false);
    }

    /** Sets whether its arguments are held to their schema also where the model is free not to call it. */
    public Tool withStrict(boolean on) {
        return new Tool(name, description, parameters, on);
    }

    /** Returns whether it is {@linkplain #withStrict strict}. By default it is not. */
    public boolean strict() {
        return strict;
    }

    /** Returns the name by which it is called. */
    public String name() {
        return name;
    }

    /** Returns what it does. */
    public String description() {
        return description;
    }

    /** Returns the JSON Schema of its arguments, as it was given. */
    public String parameters() {
        return parameters;
    }

    ChatTool forChat() {
        return new ChatTool(name, description, parameters, strict);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Tool that
                && name.equals(that.name)
                && description.equals(that.description)
                && parameters.equals(that.parameters)
                && strict == that.strict;
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, description, parameters, strict);
    }

    @Override
    public String toString() {
        return name;
    }
}
