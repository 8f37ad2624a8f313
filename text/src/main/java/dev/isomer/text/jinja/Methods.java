package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The methods of strings, dicts, lists and {@code loop}. As in the sandbox of {@code transformers}, none changes its receiver. */
final class Methods {
    private Methods() {}

    /** The bound method, an undefined value if the method is forbidden, or null if Python has no such method. */
    static @Nullable Object find(Object owner, String name) {
        boolean exists = switch (name) {
            case "get", "items", "keys", "values", "fromkeys", "popitem", "setdefault", "update" ->
                owner instanceof Map;
            case "append", "extend", "insert", "remove", "reverse", "sort" -> owner instanceof List;
            case "copy", "clear", "pop" -> owner instanceof Map || owner instanceof List;
            case "count", "index" -> owner instanceof String || owner instanceof List;
            case "capitalize",
                    "casefold",
                    "center",
                    "encode",
                    "endswith",
                    "expandtabs",
                    "find",
                    "format",
                    "format_map",
                    "isalnum",
                    "isalpha",
                    "isascii",
                    "isdecimal",
                    "isdigit",
                    "isidentifier",
                    "islower",
                    "isnumeric",
                    "isprintable",
                    "isspace",
                    "istitle",
                    "isupper",
                    "join",
                    "ljust",
                    "lower",
                    "lstrip",
                    "maketrans",
                    "partition",
                    "removeprefix",
                    "removesuffix",
                    "replace",
                    "rfind",
                    "rindex",
                    "rjust",
                    "rpartition",
                    "rsplit",
                    "rstrip",
                    "split",
                    "splitlines",
                    "startswith",
                    "strip",
                    "swapcase",
                    "title",
                    "translate",
                    "upper",
                    "zfill" -> owner instanceof String;
            default -> false;
        };
        if (!exists) {
            return null;
        }
        return switch (name) {
            case "append",
                    "clear",
                    "extend",
                    "insert",
                    "pop",
                    "popitem",
                    "remove",
                    "reverse",
                    "setdefault",
                    "sort",
                    "update" ->
                new Undefined("'" + name + "' is not allowed: a template cannot change a " + PythonValues.type(owner));
            default -> new Invocable.Method(owner, name);
        };
    }

    static Object call(Object receiver, String name, CallArguments arguments, RenderBudget budget) {
        if (receiver instanceof String text) {
            return StringMethods.call(text, name, arguments, budget);
        } else if (receiver instanceof ForLoop loop) {
            return name.equals("cycle") ? loop.cycle(arguments.positional) : loop.changed(arguments.positional);
        } else if (name.equals("copy")) {
            arguments.bind(name);
            return receiver;
        } else if (receiver instanceof Map<?, ?> dict) {
            return ofDict(dict, name, arguments, budget);
        }
        return ofList((List<?>) receiver, name, arguments, budget);
    }

    private static Object ofDict(Map<?, ?> dict, String name, CallArguments arguments, RenderBudget budget) {
        if (name.equals("get")) {
            arguments.bind(name, "key", "default");
            Object value = dict.get(PythonValues.key(dict, arguments.get(0), budget));
            return value != null ? value : arguments.get(1, None.NONE);
        } else if (name.equals("fromkeys")) {
            throw TemplateError.unknown("method", name);
        }
        arguments.bind(name);
        budget.items(dict.size());
        List<Object> items = name.equals("items")
                ? PythonValues.pairs(dict, budget)
                : new ArrayList<>(name.equals("keys") ? dict.keySet() : dict.values());
        return new PythonSequence("dict_" + name, items);
    }

    private static long ofList(List<?> items, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "value");
        Object wanted = arguments.get(0);
        long count = 0;
        for (int i = 0; i < items.size(); i++) {
            if (PythonValues.equal(items.get(i), wanted, budget)) {
                if (name.equals("index")) {
                    return i;
                }
                count++;
            }
        }
        if (name.equals("index")) {
            throw TemplateError.invalid("'index' did not find the value in the list");
        }
        return count;
    }
}
