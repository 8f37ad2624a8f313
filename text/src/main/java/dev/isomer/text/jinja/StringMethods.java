package dev.isomer.text.jinja;

import java.util.Collections;
import java.util.List;

/** The methods of Python's {@code str}. */
final class StringMethods {
    private StringMethods() {}

    static Object call(String text, String name, CallArguments arguments, RenderBudget budget) {
        if (!name.equals("startswith") && !name.equals("endswith")) {
            budget.scan(text);
        }
        return switch (name) {
            case "strip", "lstrip", "rstrip" -> {
                arguments.bind(name, "chars");
                String characters = arguments.has(0) ? arguments.string(0) : null;
                yield PythonStrings.strip(text, characters, !name.equals("rstrip"), !name.equals("lstrip"), budget);
            }
            case "upper", "lower", "capitalize", "title" -> {
                arguments.bind(name);
                yield PythonStrings.recase(text, name, budget);
            }
            case "isalnum", "isalpha", "isdecimal", "isdigit", "islower", "isspace", "isupper" -> {
                arguments.bind(name);
                yield PythonStrings.is(name, text);
            }
            case "replace" -> {
                arguments.bind(name, "old", "new", "count");
                yield PythonStrings.replace(
                        text, arguments.string(0), arguments.string(1), arguments.integer(2, -1), budget);
            }
            case "splitlines" -> {
                arguments.bind(name, "keepends");
                yield PythonStrings.lines(text, arguments.flag(0), budget);
            }
            case "removeprefix", "removesuffix" -> {
                arguments.bind(name, "affix");
                String affix = arguments.string(0);
                int start = name.equals("removeprefix") && text.startsWith(affix) ? affix.length() : 0;
                int cut = name.equals("removesuffix") && text.endsWith(affix) ? affix.length() : 0;
                yield budget.keep(text.substring(start, text.length() - cut));
            }
            case "startswith", "endswith" -> hasAffix(text, name, arguments, budget);
            case "split", "rsplit" -> split(text, name, arguments, budget);
            case "partition", "rpartition" -> partition(text, name, arguments, budget);
            case "find", "rfind", "index", "rindex", "count" -> search(text, name, arguments, budget);
            case "center", "ljust", "rjust" -> justify(text, name, arguments, budget);
            case "zfill" -> {
                arguments.bind(name, "width");
                yield Formatting.zeroFill(text, PythonValues.integer(arguments.get(0), name), budget);
            }
            case "join" -> {
                arguments.bind(name, "iterable");
                List<?> items = PythonValues.iterate(arguments.get(0), budget);
                OutputBuffer out = new OutputBuffer(budget);
                for (int i = 0; i < items.size(); i++) {
                    out.add(i == 0 ? "" : text);
                    out.add(budget.scan(PythonValues.string(items.get(i), name)));
                }
                yield out.toString();
            }
            case "format" -> Formatting.braces(text, arguments, budget);
            default -> throw TemplateError.unknown("method", name);
        };
    }

    /** The part of the text between the optional second and third arguments. */
    private static String window(String text, CallArguments arguments, RenderBudget budget) {
        return arguments.has(1) || arguments.has(2)
                ? (String)
                        Members.slice(text, arguments.get(1, None.NONE), arguments.get(2, None.NONE), None.NONE, budget)
                : text;
    }

    private static boolean hasAffix(String text, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "affix", "start", "end");
        String window = window(text, arguments, budget);
        for (Object choice : arguments.get(0) instanceof PythonSequence tuple ? tuple : List.of(arguments.get(0))) {
            String affix = budget.scan(PythonValues.string(choice, name));
            if (name.equals("startswith") ? window.startsWith(affix) : window.endsWith(affix)) {
                return true;
            }
        }
        return false;
    }

    private static List<Object> split(String text, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "sep", "maxsplit");
        String separator = arguments.has(0) ? budget.scan(arguments.string(0)) : null;
        long limit = arguments.integer(1, -1);
        if (name.equals("split")) {
            return PythonStrings.split(text, separator, limit, budget);
        }
        List<Object> parts = PythonStrings.split(
                PythonStrings.reverse(text),
                separator == null ? null : PythonStrings.reverse(separator),
                limit,
                budget);
        Collections.reverse(parts);
        for (int i = 0; i < parts.size(); i++) {
            parts.set(i, PythonStrings.reverse((String) parts.get(i)));
        }
        return parts;
    }

    private static PythonSequence partition(String text, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "sep");
        String separator = arguments.string(0);
        boolean first = name.equals("partition");
        List<Object> parts = split(text, first ? "split" : "rsplit", CallArguments.of(separator, 1L), budget);
        if (parts.size() == 2) {
            return PythonSequence.tuple(parts.get(0), separator, parts.get(1));
        }
        return first ? PythonSequence.tuple(text, "", "") : PythonSequence.tuple("", "", text);
    }

    private static long search(String text, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "sub", "start", "end");
        String needle = budget.scan(arguments.string(0));
        String window = window(text, arguments, budget);
        if (name.equals("count")) {
            return needle.isEmpty()
                    ? PythonStrings.length(window) + 1L
                    : PythonStrings.split(window, needle, -1, budget).size() - 1L;
        }
        int at = name.startsWith("r") ? PythonStrings.findLast(window, needle) : PythonStrings.find(window, needle, 0);
        if (at >= 0) {
            long start = arguments.integer(1, 0);
            return (start < 0 ? Math.max(0, start + PythonStrings.length(text)) : start) + window.codePointCount(0, at);
        } else if (name.endsWith("index")) {
            throw TemplateError.invalid("'" + name + "' did not find the substring");
        }
        return -1;
    }

    private static String justify(String text, String name, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "width", "fillchar");
        long width = PythonValues.integer(arguments.get(0), name);
        String fill = arguments.has(1) ? arguments.string(1) : " ";
        int length = PythonStrings.length(text);
        if (PythonStrings.length(fill) != 1) {
            throw TemplateError.invalid("'" + name + "' needs one character to fill with");
        } else if (!name.equals("center")) {
            return PythonStrings.pad(text, width, name.equals("ljust") ? '<' : '>', fill, budget);
        }
        // Python puts the odd character on the left when the width is odd.
        boolean oddOnLeft = width > length && width % 2 == 1 && length % 2 == 0;
        return PythonStrings.pad(oddOnLeft ? fill + text : text, width, '^', fill, budget);
    }
}
