package dev.isomer.models.jinja;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Python's operators, and Jinja's {@code ~}. */
final class Operators {
    private Operators() {}

    static Object unary(String operator, Object operand) {
        if (operator.equals("not")) {
            return !Values.truth(operand);
        } else if (!Values.isNumber(operand)) {
            throw Values.mismatch("'" + operator + "'", "a number", operand);
        }
        return Numbers.arithmetic("*", operand, operator.equals("-") ? -1L : 1L);
    }

    static Object binary(String operator, Object left, Object right, Budget budget) {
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
        } else if (Values.isNumber(a) && Values.isNumber(b)) {
            return Numbers.arithmetic(operator, a, b);
        } else if (operator.equals("+")
                && a instanceof List<?> x
                && b instanceof List<?> y
                && Values.type(x).equals(Values.type(y))) {
            budget.items((long) x.size() + y.size());
            List<Object> both = new ArrayList<>(x);
            both.addAll(y);
            return Sequence.like(x, both);
        } else if (operator.equals("*") && (a instanceof String || a instanceof List) && Values.isInteger(b)) {
            return repeat(a, Values.integer(b, operator), budget);
        } else if (operator.equals("*") && (b instanceof String || b instanceof List) && Values.isInteger(a)) {
            return repeat(b, Values.integer(a, operator), budget);
        } else if (operator.equals("%") && a instanceof String format) {
            return Formatting.percent(format, b, budget);
        }
        Undefined.check(a);
        Undefined.check(b);
        throw Refusal.invalid("cannot apply '" + operator + "' to " + Values.type(a) + " and " + Values.type(b));
    }

    private static String join(String a, String b, Budget budget) {
        budget.string((long) a.length() + b.length());
        return a.concat(b);
    }

    private static Object repeat(Object value, long count, Budget budget) {
        if (value instanceof String text) {
            Output out = new Output(budget);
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
        return Sequence.like(items, repeated);
    }

    static boolean compare(String operator, Object a, Object b, Budget budget) {
        return switch (operator) {
            case "==" -> Values.equal(a, b, budget);
            case "!=" -> !Values.equal(a, b, budget);
            case "<" -> Values.order(a, b, budget) < 0;
            case "<=" -> Values.order(a, b, budget) <= 0;
            case ">" -> Values.order(a, b, budget) > 0;
            case ">=" -> Values.order(a, b, budget) >= 0;
            case "in" -> contains(b, a, budget);
            default -> !contains(b, a, budget);
        };
    }

    private static boolean contains(Object container, Object item, Budget budget) {
        if (container instanceof String text) {
            return Strings.find(budget.scan(text), Values.string(item, "in"), 0) >= 0;
        } else if (container instanceof Map<?, ?> dict) {
            return dict.containsKey(Values.key(dict, item, budget));
        } else if (container instanceof Generator generator) {
            for (List<?> next = generator.take(1); !next.isEmpty(); next = generator.take(1)) {
                if (Values.equal(next.getFirst(), item, budget)) {
                    return true;
                }
            }
            return false;
        }
        for (Object candidate : Values.iterate(container, budget)) {
            if (Values.equal(candidate, item, budget)) {
                return true;
            }
        }
        return false;
    }
}
