package dev.isomer.text.jinja;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The {@code tojson} of {@code transformers}, which is Python's {@code json.dumps} and escapes no HTML. */
final class ToJson {
    private final RenderBudget budget;
    private final OutputBuffer out;
    private final boolean ascii;
    private final @Nullable String indent;
    private final String comma;
    private final String colon;
    private final boolean sortKeys;

    private ToJson(CallArguments arguments, RenderBudget budget) {
        arguments.bind("tojson", "ensure_ascii", "indent", "separators", "sort_keys");
        this.budget = budget;
        out = new OutputBuffer(budget);
        ascii = arguments.flag(0);
        indent = arguments.has(1) ? PythonStrings.indentation(arguments.get(1), budget) : null;
        List<?> separators = arguments.has(2)
                ? PythonValues.iterate(arguments.get(2), budget)
                : List.of(indent == null ? ", " : ",", ": ");
        if (separators.size() != 2) {
            throw TemplateError.invalid("'tojson' needs two separators");
        }
        comma = PythonValues.string(separators.get(0), "separators");
        colon = PythonValues.string(separators.get(1), "separators");
        sortKeys = arguments.flag(3);
    }

    static String apply(Object value, CallArguments arguments, RenderBudget budget) {
        ToJson json = new ToJson(arguments, budget);
        json.write(value, 0);
        return json.out.toString();
    }

    private void write(Object value, int depth) {
        TemplateLimits.checkValueDepth(depth);
        budget.step(1);
        String type = PythonValues.type(value);
        if (value instanceof String text) {
            quote(text);
        } else if (value instanceof Map<?, ?> dict) {
            List<?> keys = PythonValues.iterate(dict, budget);
            keys = sortKeys ? ListFilters.sort(keys, keys, false, budget) : keys;
            out.add("{");
            for (int i = 0; i < keys.size(); i++) {
                separate(i, depth + 1);
                quote(keys.get(i) instanceof String key ? key : scalar(keys.get(i)));
                out.add(colon);
                write(Objects.requireNonNull(dict.get(keys.get(i))), depth + 1);
            }
            close("}", keys.isEmpty(), depth);
        } else if (value instanceof List<?> items && (type.equals("list") || type.equals("tuple"))) {
            out.add("[");
            for (int i = 0; i < items.size(); i++) {
                separate(i, depth + 1);
                write(items.get(i), depth + 1);
            }
            close("]", items.isEmpty(), depth);
        } else {
            out.add(scalar(value));
        }
    }

    private static String scalar(Object value) {
        if (value instanceof Double real) {
            return Double.isFinite(real) ? PythonNumbers.repr(real) : real.toString();
        } else if (PythonValues.isNumber(value)) {
            return value.toString();
        } else if (value instanceof None) {
            return "null";
        }
        throw PythonValues.mismatch("'tojson'", "a string, number, list, dict or none", value);
    }

    private void separate(int index, int depth) {
        out.add(index == 0 ? "" : comma);
        if (indent != null) {
            out.add("\n");
            out.repeat(indent, depth);
        }
    }

    private void close(String bracket, boolean empty, int depth) {
        if (!empty) {
            separate(0, depth);
        }
        out.add(bracket);
    }

    private void quote(String text) {
        budget.scan(text);
        out.add('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            int simple = "\"\\\b\f\n\r\t".indexOf(c);
            if (simple >= 0) {
                out.add('\\');
                out.add("\"\\bfnrt".charAt(simple));
            } else if (c < ' ' || (ascii && c > '~')) {
                out.add("\\u" + Printer.hex(c, 4));
            } else {
                out.add(c);
            }
        }
        out.add('"');
    }
}
