package dev.isomer.text.jinja;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Python's {@code %} and {@code str.format}, for strings, integers and fixed-point numbers. */
final class Formatting {
    private static final int MOST_DECIMALS = 1074;

    private final String format;
    private final RenderBudget budget;
    private int at;

    private Formatting(String format, RenderBudget budget) {
        this.format = budget.scan(format);
        this.budget = budget;
    }

    static String percent(String format, Object operand, RenderBudget budget) {
        List<?> values =
                operand instanceof PythonSequence tuple && tuple.type.equals("tuple") ? tuple : List.of(operand);
        Formatting reader = new Formatting(format, budget);
        OutputBuffer out = new OutputBuffer(budget);
        int used = 0;
        while (reader.more()) {
            if (!reader.accept("%")) {
                out.add(reader.next());
            } else if (reader.accept("%")) {
                out.add('%');
            } else if (reader.accept("(")) {
                out.add(reader.conversion(named(PythonValues.dict(operand, "%"), reader.until(')'))));
            } else {
                out.add(reader.conversion(numbered(values, used++)));
            }
        }
        if (used < values.size() && !(operand instanceof Map)) {
            throw TemplateError.invalid("the format has fewer fields than arguments");
        }
        return out.toString();
    }

    static String braces(String format, CallArguments arguments, RenderBudget budget) {
        Formatting reader = new Formatting(format, budget);
        OutputBuffer out = new OutputBuffer(budget);
        int used = 0;
        while (reader.more()) {
            if (reader.accept("{{") || reader.accept("}}")) {
                out.add(format.charAt(reader.at - 1));
            } else if (reader.accept("{")) {
                Formatting field = new Formatting(reader.until('}'), budget);
                long index = field.number();
                String name = field.word();
                Object value = name.isEmpty()
                        ? numbered(arguments.positional, index < 0 ? used++ : index)
                        : named(arguments.keywords, name);
                out.add(field.specification(value));
            } else if (reader.accept("}")) {
                throw TemplateError.invalid("the format has a single '}'");
            } else {
                out.add(reader.next());
            }
        }
        return out.toString();
    }

    static String zeroFill(String number, long width, RenderBudget budget) {
        int sign = number.startsWith("-") || number.startsWith("+") ? 1 : 0;
        return budget.keep(number.substring(0, sign)
                + PythonStrings.pad(number.substring(sign), Math.max(0, width) - sign, '>', "0", budget));
    }

    private static Object named(Map<?, ?> values, String name) {
        Object value = values.get(name);
        if (value == null) {
            throw TemplateError.invalid("the format has no argument '" + name + "'");
        }
        return value;
    }

    private static Object numbered(List<?> values, long index) {
        if (index >= values.size()) {
            throw TemplateError.invalid("the format has more fields than arguments");
        }
        return values.get((int) index);
    }

    /** Reads and applies what follows a {@code %}. */
    private String conversion(Object value) {
        int start = at;
        while (more() && "-+0".indexOf(format.charAt(at)) >= 0) {
            at++;
        }
        String flags = format.substring(start, at);
        long width = number();
        long precision = accept(".") ? Math.max(0, number()) : -1;
        char type = next();
        boolean textual = type == 's' || type == 'r';
        Object operand = value instanceof Double real && (type == 'd' || type == 'i')
                ? (Object) PythonNumbers.truncate(real)
                : value;
        String text = convert(operand, type, precision, flags.contains("+"));
        if (flags.contains("0") && !flags.contains("-") && !textual) {
            return zeroFill(text, width, budget);
        }
        return PythonStrings.pad(text, width, flags.contains("-") ? '<' : '>', " ", budget);
    }

    /** Reads and applies what follows the name in a pair of braces. */
    private String specification(Object argument) {
        Object value =
                accept("!r") ? Printer.repr(argument, budget) : accept("!s") ? Printer.str(argument, budget) : argument;
        if (!more()) {
            return Printer.str(value, budget);
        } else if (!accept(":")) {
            throw unsupported();
        }
        String fill =
                at + 1 < format.length() && "<>^".indexOf(format.charAt(at + 1)) >= 0 ? String.valueOf(next()) : null;
        boolean aligned = more() && "<>^".indexOf(format.charAt(at)) >= 0;
        char alignment = aligned ? next() : PythonValues.isNumber(value) ? '>' : '<';
        boolean plus = accept("+");
        boolean zeros = accept("0");
        long width = number();
        long precision = accept(".") ? number() : -1;
        char type = more() ? next() : PythonValues.isInteger(value) ? 'd' : 's';
        if (more() || (type == 's' && value instanceof Double && (plus || precision >= 0))) {
            throw unsupported();
        }
        String text = convert(value, type, precision, plus);
        if (zeros && !aligned && PythonValues.isNumber(value)) {
            return zeroFill(text, width, budget);
        }
        return PythonStrings.pad(text, width, alignment, fill != null ? fill : zeros ? "0" : " ", budget);
    }

    private String convert(Object value, char type, long precision, boolean plus) {
        budget.step(1);
        if (type == 's' || type == 'r') {
            String text = type == 's' ? Printer.str(value, budget) : Printer.repr(value, budget);
            return precision < 0 ? text : (String) Members.slice(text, 0L, precision, 1L, budget);
        }
        String number;
        if (type == 'f' && precision <= MOST_DECIMALS) {
            number = fixed(PythonValues.real(value, "format"), precision < 0 ? 6 : (int) precision);
        } else if ("dixX".indexOf(type) >= 0 && precision < 0) {
            number = Long.toString(PythonValues.integer(value, "format"), type == 'x' || type == 'X' ? 16 : 10);
        } else {
            throw unsupported();
        }
        return (plus && !number.startsWith("-") ? "+" : "") + (type == 'X' ? number.toUpperCase(Locale.ROOT) : number);
    }

    private String fixed(double value, int decimals) {
        if (!Double.isFinite(value)) {
            return PythonNumbers.repr(value);
        }
        budget.step(100L + decimals);
        String digits = new BigDecimal(Math.abs(value))
                .setScale(decimals, RoundingMode.HALF_EVEN)
                .toPlainString();
        return Math.copySign(1.0, value) < 0 ? "-" + digits : digits;
    }

    private TemplateError unsupported() {
        return TemplateError.unknown("format", Printer.brief(format));
    }

    private boolean more() {
        return at < format.length();
    }

    private char next() {
        if (!more()) {
            throw TemplateError.invalid("the format is incomplete");
        }
        return format.charAt(at++);
    }

    private boolean accept(String text) {
        boolean found = format.startsWith(text, at);
        at += found ? text.length() : 0;
        return found;
    }

    private String until(char closing) {
        int start = at;
        int end = format.indexOf(closing, start);
        if (end < 0) {
            throw TemplateError.invalid("the format lacks a '" + closing + "'");
        }
        at = end + 1;
        return format.substring(start, end);
    }

    private String word() {
        int start = at;
        while (more() && (format.charAt(at) == '_' || Character.isLetterOrDigit(format.charAt(at)))) {
            at++;
        }
        return format.substring(start, at);
    }

    /** The digits that come next, or -1 if there are none. */
    private long number() {
        long number = -1;
        while (more() && Character.isDigit(format.charAt(at))) {
            number = Math.min(Integer.MAX_VALUE, Math.max(0, number) * 10 + Character.digit(next(), 10));
        }
        return number;
    }
}
