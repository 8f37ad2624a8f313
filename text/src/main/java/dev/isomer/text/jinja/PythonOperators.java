package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Python's operators, and Jinja's {@code ~}. */
final class PythonOperators {
    private PythonOperators() {}

    static Object unary(String operator, Object operand) {
        if (operator.equals("not")) {
            return !PythonValues.truth(operand);
        } else if (!PythonValues.isNumber(operand)) {
            throw PythonValues.mismatch("'" + operator + "'", "a number", operand);
        }
        return PythonNumbers.arithmetic("*", operand, operator.equals("-") ? -1L : 1L);
    }

    static Object binary(String operator, Object left, Object right, RenderBudget budget) {
        Object a = Markup.plain(left);
        Object b = Markup.plain(right);
        if (operator.equals("~")) {
            return join(Printer.str(a, budget), Printer.str(b, budget), budget);
        } else if (operator.equals("+") && a instanceof String x && b instanceof String y) {
            return left instanceof String && right instanceof String
                    ? join(x, y, budget)
                    : new Markup(join(
                            Markup.escape(left, budget).text(),
                            Markup.escape(right, budget).text(),
                            budget));
        } else if (PythonValues.isNumber(a) && PythonValues.isNumber(b)) {
            return PythonNumbers.arithmetic(operator, a, b);
        } else if (operator.equals("+")
                && a instanceof List<?> x
                && b instanceof List<?> y
                && PythonValues.type(x).equals(PythonValues.type(y))) {
            budget.items((long) x.size() + y.size());
            List<Object> both = new ArrayList<>(x);
            both.addAll(y);
            return PythonSequence.like(x, both);
        } else if (operator.equals("*") && (a instanceof String || a instanceof List) && PythonValues.isInteger(b)) {
            return repeat(a, PythonValues.integer(b, operator), budget);
        } else if (operator.equals("*") && (b instanceof String || b instanceof List) && PythonValues.isInteger(a)) {
            return repeat(b, PythonValues.integer(a, operator), budget);
        } else if (operator.equals("%") && a instanceof String format) {
            return Formatting.percent(format, b, budget);
        }
        Undefined.check(a);
        Undefined.check(b);
        throw TemplateError.invalid(
                "cannot apply '" + operator + "' to " + PythonValues.type(a) + " and " + PythonValues.type(b));
    }

    private static String join(String a, String b, RenderBudget budget) {
        budget.string((long) a.length() + b.length());
        return a.concat(b);
    }

    private static Object repeat(Object value, long count, RenderBudget budget) {
        if (value instanceof String text) {
            OutputBuffer out = new OutputBuffer(budget);
            out.repeat(text, count);
            return out.toString();
        }
        List<?> items = (List<?>) value;
        long size = (long) Math.clamp(count, 0, Integer.MAX_VALUE) * items.size();
        budget.items(size);
        List<Object> repeated = new ArrayList<>((int) size);
        while (repeated.size() < size) {
            repeated.addAll(items);
        }
        return PythonSequence.like(items, repeated);
    }

    static boolean compare(String operator, Object a, Object b, RenderBudget budget) {
        return switch (operator) {
            case "==" -> PythonValues.equal(a, b, budget);
            case "!=" -> !PythonValues.equal(a, b, budget);
            case "<" -> PythonValues.order(a, b, budget) < 0;
            case "<=" -> PythonValues.order(a, b, budget) <= 0;
            case ">" -> PythonValues.order(a, b, budget) > 0;
            case ">=" -> PythonValues.order(a, b, budget) >= 0;
            case "in" -> contains(b, a, budget);
            default -> !contains(b, a, budget);
        };
    }

    private static boolean contains(Object container, Object item, RenderBudget budget) {
        if (container instanceof String text) {
            return PythonStrings.find(budget.scan(text), PythonValues.string(item, "in"), 0) >= 0;
        } else if (container instanceof Map<?, ?> dict) {
            return dict.containsKey(PythonValues.key(dict, item, budget));
        } else if (container instanceof Generator generator) {
            for (List<?> next = generator.take(1); !next.isEmpty(); next = generator.take(1)) {
                if (PythonValues.equal(next.getFirst(), item, budget)) {
                    return true;
                }
            }
            return false;
        }
        for (Object candidate : PythonValues.iterate(container, budget)) {
            if (PythonValues.equal(candidate, item, budget)) {
                return true;
            }
        }
        return false;
    }
}
