package dev.isomer.text.jinja;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Jinja's filters. Those that walk a sequence are in {@link ListFilters}. */
final class Filters {
    private Filters() {}

    static boolean exists(String name) {
        return switch (name) {
            case "abs",
                    "batch",
                    "capitalize",
                    "center",
                    "count",
                    "d",
                    "default",
                    "dictsort",
                    "e",
                    "escape",
                    "first",
                    "float",
                    "format",
                    "indent",
                    "int",
                    "items",
                    "join",
                    "last",
                    "length",
                    "list",
                    "lower",
                    "map",
                    "max",
                    "min",
                    "reject",
                    "rejectattr",
                    "replace",
                    "reverse",
                    "round",
                    "safe",
                    "select",
                    "selectattr",
                    "sort",
                    "string",
                    "sum",
                    "title",
                    "tojson",
                    "trim",
                    "truncate",
                    "unique",
                    "upper",
                    "wordcount" -> true;
            default -> false;
        };
    }

    /** Applies a filter. Both the subject and the result may be {@link Markup}. */
    static Object apply(String name, Object subject, CallArguments arguments, RenderBudget budget) {
        Object value = Markup.plain(subject);
        return switch (name) {
            case "default", "d" -> {
                arguments.bind(name, "default_value", "boolean");
                yield value instanceof Undefined || (arguments.flag(1) && !PythonValues.truth(value))
                        ? arguments.get(0, "")
                        : subject;
            }
            case "length", "count" -> {
                arguments.bind(name);
                yield PythonValues.length(value, budget);
            }
            case "string" -> {
                arguments.bind(name);
                yield subject instanceof Markup ? subject : Printer.str(value, budget);
            }
            case "safe", "escape", "e" -> {
                arguments.bind(name);
                yield name.equals("safe") ? new Markup(Printer.str(value, budget)) : Markup.escape(subject, budget);
            }
            case "abs" -> {
                arguments.bind(name);
                yield PythonOperators.unary(Math.copySign(1.0, PythonValues.real(value, name)) < 0 ? "-" : "+", value);
            }
            case "tojson" -> ToJson.apply(value, arguments, budget);
            case "int" -> integer(value, arguments, budget);
            case "float" -> {
                arguments.bind(name, "default");
                Double real = real(value, budget);
                yield real != null ? real : arguments.get(0, 0.0);
            }
            case "round" -> round(value, arguments, budget);
            case "capitalize", "center", "format", "lower", "replace", "title", "trim", "upper", "wordcount" -> {
                String text = budget.scan(Printer.str(value, budget));
                yield ofText(name, text, arguments, budget);
            }
            case "indent" -> indent(budget.scan(PythonValues.string(value, name)), arguments, budget);
            case "truncate" -> truncate(budget.scan(PythonValues.string(value, name)), arguments, budget);
            default -> ListFilters.apply(name, value, arguments, budget);
        };
    }

    private static Object ofText(String name, String text, CallArguments arguments, RenderBudget budget) {
        return switch (name) {
            case "trim" -> StringMethods.call(text, "strip", arguments, budget);
            case "title" -> {
                arguments.bind(name);
                yield PythonStrings.recase(text, "words", budget);
            }
            case "center" -> {
                arguments.bind(name, "width");
                yield StringMethods.call(text, name, CallArguments.of(arguments.get(0, 80L)), budget);
            }
            case "replace" -> {
                arguments.bind(name, "old", "new", "count");
                String old = Printer.str(arguments.get(0), budget);
                yield PythonStrings.replace(
                        text, old, Printer.str(arguments.get(1), budget), arguments.integer(2, -1), budget);
            }
            case "format" ->
                Formatting.percent(
                        text,
                        arguments.keywords.isEmpty()
                                ? new PythonSequence("tuple", arguments.positional)
                                : arguments.keywords,
                        budget);
            case "wordcount" -> {
                arguments.bind(name);
                yield countWords(text);
            }
            default -> StringMethods.call(text, name, arguments, budget);
        };
    }

    private static long countWords(String text) {
        long count = 0;
        boolean inWord = false;
        for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
            boolean letter = text.charAt(i) == '_' || Character.isLetterOrDigit(text.codePointAt(i));
            count += letter && !inWord ? 1 : 0;
            inWord = letter;
        }
        return count;
    }

    private static String indent(String text, CallArguments arguments, RenderBudget budget) {
        arguments.bind("indent", "width", "first", "blank");
        String indentation = PythonStrings.indentation(arguments.get(0, 4L), budget);
        List<Object> lines = PythonStrings.lines(text + "\n", false, budget);
        OutputBuffer out = new OutputBuffer(budget);
        for (int i = 0; i < lines.size(); i++) {
            String line = (String) lines.get(i);
            out.add(i == 0 ? "" : "\n");
            out.add((i == 0 ? arguments.flag(1) : (arguments.flag(2) || !line.isEmpty())) ? indentation : "");
            out.add(line);
        }
        return out.toString();
    }

    private static String truncate(String text, CallArguments arguments, RenderBudget budget) {
        arguments.bind("truncate", "length", "killwords", "end", "leeway");
        long length = arguments.integer(0, 255);
        String end = arguments.has(2) ? budget.scan(arguments.string(2)) : "...";
        if (length < PythonStrings.length(end)) {
            throw TemplateError.invalid("'truncate' needs a length of at least " + PythonStrings.length(end));
        } else if (PythonStrings.length(text) - length <= arguments.integer(3, 5)) {
            return text;
        }
        String head = (String) Members.slice(text, 0L, length - PythonStrings.length(end), 1L, budget);
        int space = arguments.flag(1) ? -1 : head.lastIndexOf(' ');
        return budget.keep((space < 0 ? head : head.substring(0, space)) + end);
    }

    private static Object integer(Object value, CallArguments arguments, RenderBudget budget) {
        arguments.bind("int", "default", "base");
        if (PythonValues.isInteger(value)) {
            return value instanceof Boolean ? (Object) PythonValues.integer(value, "int") : value;
        } else if (value instanceof String text) {
            Long parsed = PythonNumbers.parseInteger(
                    numeral(text, budget), Math.clamp(arguments.integer(1, 10), -1, Character.MAX_RADIX + 1));
            if (parsed != null) {
                return parsed;
            }
        }
        Double real = real(value, budget);
        return real != null && Double.isFinite(real) ? (Object) PythonNumbers.truncate(real) : arguments.get(0, 0L);
    }

    private static @Nullable Double real(Object value, RenderBudget budget) {
        Undefined.check(value);
        if (value instanceof String text) {
            return PythonNumbers.parseReal(numeral(text, budget));
        }
        return PythonValues.isNumber(value) ? PythonValues.real(value, "float") : null;
    }

    private static String numeral(String text, RenderBudget budget) {
        budget.step(text.length());
        return PythonStrings.strip(text, null, true, true, budget);
    }

    private static Object round(Object value, CallArguments arguments, RenderBudget budget) {
        arguments.bind("round", "precision", "method");
        budget.step(100);
        long digits = arguments.integer(0, 0);
        String method = arguments.has(1) ? arguments.string(1) : "common";
        if (method.equals("common")) {
            return PythonNumbers.round(value, digits);
        } else if (!method.equals("ceil") && !method.equals("floor")) {
            throw TemplateError.invalid("'round' needs the method 'common', 'ceil' or 'floor', not '" + method + "'");
        }
        double scale = StrictMath.pow(10, (double) digits);
        double scaled = PythonValues.real(value, "round") * scale;
        return PythonNumbers.truncate(method.equals("ceil") ? Math.ceil(scaled) : Math.floor(scaled)) / scale;
    }
}
