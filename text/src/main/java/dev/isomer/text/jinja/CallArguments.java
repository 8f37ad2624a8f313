package dev.isomer.text.jinja;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The arguments of one call. A built-in first states its parameters with {@link #bind}, then reads them by position. */
final class CallArguments {
    final List<Object> positional;
    final Map<String, Object> keywords;
    private String callee = "";
    private List<String> parameters = List.of();

    CallArguments(List<Object> positional, Map<String, Object> keywords) {
        this.positional = positional;
        this.keywords = keywords;
    }

    static CallArguments of(Object... positional) {
        return new CallArguments(List.of(positional), Map.of());
    }

    void bind(String callee, String... parameters) {
        this.callee = callee;
        this.parameters = List.of(parameters);
        if (positional.size() > parameters.length) {
            throw TemplateError.invalid(
                    "'" + callee + "' takes at most " + parameters.length + " arguments, but got " + positional.size());
        }
        for (String keyword : keywords.keySet()) {
            if (this.parameters.indexOf(keyword) < positional.size()) {
                throw TemplateError.invalid(
                        "'" + callee + "' got an unexpected or repeated argument '" + keyword + "'");
            }
        }
    }

    Object get(int index, Object fallback) {
        Object value = find(index);
        return value == null ? fallback : value;
    }

    Object get(int index) {
        Object value = find(index);
        if (value == null) {
            throw TemplateError.invalid("'" + callee + "' needs the argument '" + parameters.get(index) + "'");
        }
        return value;
    }

    /** Whether the argument is there and is not {@code none}. */
    boolean has(int index) {
        return !(get(index, None.NONE) instanceof None);
    }

    boolean flag(int index) {
        return PythonValues.truth(get(index, false));
    }

    String string(int index) {
        return PythonValues.string(get(index), callee);
    }

    long integer(int index, long fallback) {
        return has(index) ? PythonValues.integer(get(index), callee) : fallback;
    }

    /** The arguments after the first {@code count} positional ones. */
    CallArguments after(int count) {
        return new CallArguments(positional.subList(count, positional.size()), keywords);
    }

    private @Nullable Object find(int index) {
        return index < positional.size() ? positional.get(index) : keywords.get(parameters.get(index));
    }
}
