package dev.isomer.text.jinja;

import java.time.Clock;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.AbstractList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The global functions: Jinja2's, and the two that {@code transformers} adds. */
final class GlobalFunctions {
    private GlobalFunctions() {}

    static boolean exists(String name) {
        return switch (name) {
            case "range", "dict", "namespace", "raise_exception", "strftime_now", "cycler", "joiner", "lipsum" -> true;
            default -> false;
        };
    }

    static Object call(String name, CallArguments arguments, @Nullable Clock clock, RenderBudget budget) {
        return switch (name) {
            case "range" -> range(arguments, budget);
            case "dict" -> dict(name, arguments, budget);
            case "namespace" -> {
                Namespace namespace = new Namespace();
                for (Map.Entry<Object, Object> entry :
                        dict(name, arguments, budget).entrySet()) {
                    namespace.set(entry.getKey(), entry.getValue());
                }
                yield namespace;
            }
            case "raise_exception" -> {
                arguments.bind(name, "message");
                throw TemplateError.invalid(Printer.str(arguments.get(0), budget));
            }
            case "strftime_now" -> {
                arguments.bind(name, "format");
                yield Strftime.format(
                        arguments.string(0),
                        ZonedDateTime.now(clock != null ? clock : Clock.system(ZoneId.systemDefault())),
                        budget);
            }
            default -> throw TemplateError.unknown("function", name);
        };
    }

    private static PythonSequence range(CallArguments arguments, RenderBudget budget) {
        arguments.bind("range", "start", "stop", "step");
        long first = PythonValues.integer(arguments.get(0), "range");
        boolean fromZero = arguments.positional.size() == 1;
        long start = fromZero ? 0 : first;
        long stop = fromZero ? first : PythonValues.integer(arguments.get(1), "range");
        long step = arguments.integer(2, 1);
        if (step == 0) {
            throw TemplateError.invalid("a range's step cannot be zero");
        }
        long count;
        try {
            count = Math.max(0, Math.ceilDivExact(Math.subtractExact(stop, start), step));
        } catch (ArithmeticException e) {
            throw PythonNumbers.overflow();
        }
        if (count > TemplateLimits.RANGE_ITEMS) {
            throw TemplateError.limit("a range", TemplateLimits.RANGE_ITEMS, "items");
        }
        budget.items(0);
        return new PythonSequence("range", new AbstractList<Long>() {
            @Override
            public Long get(int index) {
                return start + index * step;
            }

            @Override
            public int size() {
                return (int) count;
            }
        });
    }

    private static Map<Object, Object> dict(String name, CallArguments arguments, RenderBudget budget) {
        if (arguments.positional.size() > 1) {
            throw TemplateError.invalid("'" + name + "' takes at most one positional argument");
        }
        Object source = arguments.positional.isEmpty() ? List.of() : arguments.positional.getFirst();
        List<?> pairs = source instanceof Map<?, ?> map
                ? PythonValues.pairs(map, budget)
                : PythonValues.iterate(source, budget);
        budget.items((long) pairs.size() + arguments.keywords.size());
        Map<Object, Object> dict = new LinkedHashMap<>();
        for (Object item : pairs) {
            List<?> pair = PythonValues.iterate(item, budget);
            if (pair.size() != 2) {
                throw TemplateError.invalid("'" + name + "' needs pairs of a key and a value");
            }
            dict.put(PythonValues.key(dict, pair.get(0), budget), pair.get(1));
        }
        dict.putAll(arguments.keywords);
        return dict;
    }
}
