package dev.isomer.text.jinja;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The variables of the template, or of one iteration, call or block. An assignment never reaches an outer scope. */
final class Scope {
    private final Map<String, Object> variables = new HashMap<>();
    private final @Nullable Scope outer;

    Scope(@Nullable Scope outer) {
        this.outer = outer;
    }

    void set(String name, Object value) {
        variables.put(name, value);
    }

    int size() {
        return variables.size();
    }

    Object get(String name) {
        for (Scope scope = this; scope != null; scope = scope.outer) {
            Object value = scope.variables.get(name);
            if (value != null) {
                return value;
            }
        }
        return GlobalFunctions.exists(name)
                ? new Invocable.Function(name)
                : new Undefined("'" + Printer.brief(name) + "' is undefined");
    }
}
