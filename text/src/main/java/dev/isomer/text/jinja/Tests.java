package dev.isomer.text.jinja;

import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Jinja's tests: what follows {@code is}, and what {@code select} takes by name. */
final class Tests {
    private Tests() {}

    static boolean exists(String name) {
        return switch (name) {
            case "boolean",
                    "callable",
                    "defined",
                    "divisibleby",
                    "even",
                    "false",
                    "filter",
                    "float",
                    "integer",
                    "iterable",
                    "lower",
                    "mapping",
                    "none",
                    "number",
                    "odd",
                    "sameas",
                    "sequence",
                    "string",
                    "test",
                    "true",
                    "undefined",
                    "upper" -> true;
            default -> operator(name) != null;
        };
    }

    private static @Nullable String operator(String name) {
        return switch (name) {
            case "==", "eq", "equalto" -> "==";
            case "!=", "ne" -> "!=";
            case "<", "lt", "lessthan" -> "<";
            case "<=", "le" -> "<=";
            case ">", "gt", "greaterthan" -> ">";
            case ">=", "ge" -> ">=";
            case "in" -> "in";
            default -> null;
        };
    }

    static boolean apply(String name, Object value, CallArguments arguments, RenderBudget budget) {
        String operator = operator(name);
        if (operator != null) {
            arguments.bind(name, name.equals("in") ? "seq" : "other");
            return PythonOperators.compare(operator, value, arguments.get(0), budget);
        } else if (name.equals("divisibleby")) {
            arguments.bind(name, "num");
            return leaves(value, arguments.get(0), 0, budget);
        } else if (name.equals("sameas")) {
            arguments.bind(name, "other");
            return PythonValues.isInteger(value)
                    ? value.equals(arguments.get(0))
                    : PythonValues.identical(value, arguments.get(0));
        } else if (!exists(name)) {
            throw TemplateError.unknown("test", name);
        }
        arguments.bind(name);
        return switch (name) {
            case "defined" -> !(value instanceof Undefined);
            case "undefined" -> value instanceof Undefined;
            case "none" -> value instanceof None;
            case "boolean" -> value instanceof Boolean;
            case "true" -> value.equals(true);
            case "false" -> value.equals(false);
            case "number" -> PythonValues.isNumber(value);
            case "integer" -> value instanceof Long || value instanceof BigInteger;
            case "float" -> value instanceof Double;
            case "string" -> value instanceof String;
            case "mapping" -> value instanceof Map;
            case "sequence" -> isSized(value) && !PythonSequence.isView(value);
            case "iterable" -> isSized(value) || value instanceof Generator || value instanceof ForLoop;
            case "callable" -> value instanceof Invocable || value instanceof ForLoop || value instanceof Undefined;
            case "even", "odd" -> leaves(value, 2L, name.equals("odd") ? 1 : 0, budget);
            case "lower", "upper" -> PythonStrings.is("is" + name, budget.scan(Printer.str(value, budget)));
            case "filter" -> value instanceof String text && Filters.exists(text);
            default -> value instanceof String text && exists(text);
        };
    }

    private static boolean isSized(Object value) {
        return value instanceof String || value instanceof List || value instanceof Map || value instanceof Undefined;
    }

    private static boolean leaves(Object value, Object divisor, long remainder, RenderBudget budget) {
        return PythonValues.equal(PythonOperators.binary("%", value, divisor, budget), remainder, budget);
    }
}
