package dev.isomer.text.jinja;

import java.util.List;
import java.util.Map;

/** Python's {@code str} and {@code repr}. */
final class Printer {
    private static final int LONGEST_NAME = 60;

    private Printer() {}

    static String str(Object value, RenderBudget budget) {
        if (value instanceof String text) {
            return text;
        }
        return value instanceof Undefined ? "" : repr(value, budget);
    }

    static String repr(Object value, RenderBudget budget) {
        OutputBuffer out = new OutputBuffer(budget);
        write(value, out, 0, budget);
        return out.toString();
    }

    /** A name, cut short for a message. */
    static String brief(String name) {
        return name.length() > LONGEST_NAME ? name.substring(0, LONGEST_NAME) + "..." : name;
    }

    static String hex(int code, int digits) {
        String text = Integer.toHexString(code);
        return "0".repeat(digits - text.length()) + text;
    }

    private static void write(Object value, OutputBuffer out, int depth, RenderBudget budget) {
        TemplateLimits.checkValueDepth(depth);
        budget.step(1);
        if (Markup.plain(value) instanceof String text) {
            quote(budget.scan(text), out);
        } else if (value instanceof Boolean flag) {
            out.add(flag ? "True" : "False");
        } else if (value instanceof Number) {
            out.add(value instanceof Double real ? PythonNumbers.repr(real) : value.toString());
        } else if (value instanceof None || value instanceof Undefined) {
            out.add(value instanceof None ? "None" : "Undefined");
        } else if (value instanceof List<?> items && !PythonValues.type(items).equals("range")) {
            String type = PythonValues.type(items);
            boolean tuple = type.equals("tuple");
            out.add(tuple ? "(" : PythonSequence.isView(items) ? type + "([" : "[");
            for (int i = 0; i < items.size(); i++) {
                out.add(i == 0 ? "" : ", ");
                write(items.get(i), out, depth + 1, budget);
            }
            out.add(tuple ? (items.size() == 1 ? ",)" : ")") : PythonSequence.isView(items) ? "])" : "]");
        } else if (value instanceof Map<?, ?> dict) {
            out.add("{");
            String separator = "";
            for (Map.Entry<?, ?> entry : dict.entrySet()) {
                out.add(separator);
                write(entry.getKey(), out, depth + 1, budget);
                out.add(": ");
                write(entry.getValue(), out, depth + 1, budget);
                separator = ", ";
            }
            out.add("}");
        } else if (value instanceof Namespace namespace) {
            out.add("<Namespace ");
            write(namespace.attributes, out, depth + 1, budget);
            out.add(">");
        } else {
            throw TemplateError.unsupported("printing a " + PythonValues.type(value) + " is not supported");
        }
    }

    private static void quote(String text, OutputBuffer out) {
        char quote = text.indexOf('\'') >= 0 && text.indexOf('"') < 0 ? '"' : '\'';
        out.add(quote);
        for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
            int c = text.codePointAt(i);
            int simple = "\\\n\r\t".indexOf(c);
            if (simple >= 0 || c == quote) {
                out.add('\\');
                out.add(simple >= 0 ? "\\nrt".charAt(simple) : quote);
            } else if (isPrintable(c)) {
                out.add(c);
            } else {
                out.add(c < 0x100 ? "\\x" + hex(c, 2) : c < 0x10000 ? "\\u" + hex(c, 4) : "\\U" + hex(c, 8));
            }
        }
        out.add(quote);
    }

    private static boolean isPrintable(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.PRIVATE_USE,
                    Character.UNASSIGNED,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR,
                    Character.SPACE_SEPARATOR -> c == ' ';
            default -> true;
        };
    }
}
