package dev.isomer.models.jinja;

import java.time.Clock;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.AbstractList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The global functions: Jinja2's, and the two that {@code transformers} adds. */
final class Functions {
    private Functions() {}

    static boolean exists(String name) {
        return switch (name) {
            case "range", "dict", "namespace", "raise_exception", "strftime_now", "cycler", "joiner", "lipsum" -> true;
            default -> false;
        };
    }

    static Object call(String name, Arguments arguments, @Nullable Clock clock, Budget budget) {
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
                throw Refusal.invalid(Printer.str(arguments.get(0), budget));
            }
            case "strftime_now" -> {
                arguments.bind(name, "format");
                yield Strftime.format(
                        arguments.string(0),
                        ZonedDateTime.now(clock != null ? clock : Clock.system(ZoneId.systemDefault())),
                        budget);
            }
            default -> throw Refusal.unknown("function", name);
        };
    }

    private static Sequence range(Arguments arguments, Budget budget) {
        arguments.bind("range", "start", "stop", "step");
        long first = Values.integer(arguments.get(0), "range");
        boolean fromZero = arguments.positional.size() == 1;
        long start = fromZero ? 0 : first;
        long stop = fromZero ? first : Values.integer(arguments.get(1), "range");
        long step = arguments.integer(2, 1);
        if (step == 0) {
            throw Refusal.invalid("a range's step cannot be zero");
        }
        long count;
        try {
            count = Math.max(0, Math.ceilDivExact(Math.subtractExact(stop, start), step));
        } catch (ArithmeticException e) {
            throw Numbers.overflow();
        }
        if (count > Limits.RANGE_ITEMS) {
            throw Refusal.limit("a range", Limits.RANGE_ITEMS, "items");
        }
        budget.items(0);
        return new Sequence("range", new AbstractList<Long>() {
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

    private static Map<Object, Object> dict(String name, Arguments arguments, Budget budget) {
        if (arguments.positional.size() > 1) {
            throw Refusal.invalid("'" + name + "' takes at most one positional argument");
        }
        Object source = arguments.positional.isEmpty() ? List.of() : arguments.positional.getFirst();
        List<?> pairs = source instanceof Map<?, ?> map ? Values.pairs(map, budget) : Values.iterate(source, budget);
        budget.items((long) pairs.size() + arguments.keywords.size());
        Map<Object, Object> dict = new LinkedHashMap<>();
        for (Object item : pairs) {
            List<?> pair = Values.iterate(item, budget);
            if (pair.size() != 2) {
                throw Refusal.invalid("'" + name + "' needs pairs of a key and a value");
            }
            dict.put(Values.key(dict, pair.get(0), budget), pair.get(1));
        }
        dict.putAll(arguments.keywords);
        return dict;
    }
}
