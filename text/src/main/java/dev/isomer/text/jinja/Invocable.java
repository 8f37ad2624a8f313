package dev.isomer.text.jinja;

/** A value that can be called. */
sealed interface Invocable {
    record Function(String name) implements Invocable {}

    record Method(Object receiver, String name) implements Invocable {}

    record Closure(Statement.Macro macro, Scope scope) implements Invocable {}
}
