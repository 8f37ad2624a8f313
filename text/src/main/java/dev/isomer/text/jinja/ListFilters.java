package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Jinja's filters over lists and dicts. */
final class ListFilters {
    private ListFilters() {}

    static Object apply(String name, Object value, CallArguments arguments, RenderBudget budget) {
        return switch (name) {
            case "list" -> {
                arguments.bind(name);
                yield copy(value, budget);
            }
            case "first", "last" -> {
                arguments.bind(name);
                List<?> items = name.equals("first") && value instanceof Generator generator
                        ? generator.take(1)
                        : PythonValues.iterate(value, budget);
                yield items.isEmpty() ? empty(name) : name.equals("first") ? items.getFirst() : items.getLast();
            }
            case "reverse" -> {
                arguments.bind(name);
                if (value instanceof String text) {
                    yield budget.keep(PythonStrings.reverse(text));
                }
                List<Object> items = copy(value, budget);
                Collections.reverse(items);
                yield value instanceof Generator ? items : new Generator(items);
            }
            case "items" -> {
                arguments.bind(name);
                yield new Generator(
                        value instanceof Undefined
                                ? List.of()
                                : PythonValues.pairs(PythonValues.dict(value, name), budget));
            }
            case "select", "reject", "selectattr", "rejectattr" -> select(name, value, arguments, budget);
            case "map" -> map(value, arguments, budget);
            case "join" -> join(PythonValues.iterate(value, budget), arguments, budget);
            case "sum" -> sum(PythonValues.iterate(value, budget), arguments, budget);
            case "min", "max" -> extreme(name, PythonValues.iterate(value, budget), arguments, budget);
            case "unique" -> unique(PythonValues.iterate(value, budget), arguments, budget);
            case "batch" -> batch(PythonValues.iterate(value, budget), arguments, budget);
            case "sort" -> sortByAttributes(PythonValues.iterate(value, budget), arguments, budget);
            case "dictsort" -> {
                arguments.bind(name, "case_sensitive", "by", "reverse");
                long side = List.of("key", "value").indexOf(arguments.has(1) ? arguments.string(1) : "key");
                if (side < 0) {
                    throw TemplateError.invalid("'dictsort' sorts by 'key' or by 'value'");
                }
                List<Object> pairs = PythonValues.pairs(PythonValues.dict(value, name), budget);
                yield sort(pairs, keys(pairs, side, arguments.flag(0), budget), arguments.flag(2), budget);
            }
            default -> throw TemplateError.unknown("filter", name);
        };
    }

    private static Undefined empty(String filter) {
        return new Undefined("'" + filter + "' was applied to an empty sequence");
    }

    private static List<Object> copy(Object value, RenderBudget budget) {
        List<?> items = PythonValues.iterate(value, budget);
        budget.items(items.size());
        return new ArrayList<>(items);
    }

    /** Jinja2's {@code select} and {@code map} take anything false, such as none, for an empty sequence. */
    private static List<?> itemsIfTrue(Object value, RenderBudget budget) {
        return PythonValues.truth(value) ? PythonValues.iterate(value, budget) : List.of();
    }

    private static Generator select(String name, Object value, CallArguments arguments, RenderBudget budget) {
        int testAt = name.endsWith("attr") ? 1 : 0;
        if (arguments.positional.size() < testAt) {
            throw TemplateError.invalid("'" + name + "' needs the name of an attribute");
        }
        Object path = testAt == 0 ? None.NONE : arguments.positional.getFirst();
        List<Object> kept = new ArrayList<>();
        for (Object item : itemsIfTrue(value, budget)) {
            budget.step(1);
            Object subject = Members.path(item, path, budget);
            boolean passes = arguments.positional.size() == testAt
                    ? PythonValues.truth(subject)
                    : Tests.apply(
                            PythonValues.string(arguments.positional.get(testAt), name),
                            subject,
                            arguments.after(testAt + 1),
                            budget);
            if (passes == name.startsWith("select")) {
                budget.add(kept, item);
            }
        }
        return new Generator(kept);
    }

    private static Generator map(Object value, CallArguments arguments, RenderBudget budget) {
        List<Object> mapped = new ArrayList<>();
        if (arguments.positional.isEmpty()) {
            arguments.bind("map", "attribute", "default");
            for (Object item : itemsIfTrue(value, budget)) {
                Object found = Members.path(item, arguments.get(0), budget);
                budget.add(mapped, found instanceof Undefined && arguments.has(1) ? arguments.get(1) : found);
            }
            return new Generator(mapped);
        }
        // Each further 'map' among the arguments is one more level of recursion.
        TemplateLimits.checkValueDepth(Collections.frequency(arguments.positional, "map"));
        String filter = PythonValues.string(arguments.positional.getFirst(), "map");
        budget.step(arguments.positional.size());
        for (Object item : itemsIfTrue(value, budget)) {
            budget.add(mapped, Markup.plain(Filters.apply(filter, item, arguments.after(1), budget)));
        }
        return new Generator(mapped);
    }

    private static String join(List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind("join", "d", "attribute");
        budget.step(items.size());
        String separator = Printer.str(arguments.get(0, ""), budget);
        OutputBuffer out = new OutputBuffer(budget);
        for (int i = 0; i < items.size(); i++) {
            out.add(i == 0 ? "" : separator);
            out.add(Printer.str(Members.path(items.get(i), arguments.get(1, None.NONE), budget), budget));
        }
        return out.toString();
    }

    private static Object sum(List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind("sum", "attribute", "start");
        Object total = arguments.get(1, 0L);
        for (Object term : keys(items, arguments.get(0, None.NONE), true, budget)) {
            total = PythonOperators.binary("+", total, term, budget);
        }
        return total;
    }

    private static Object extreme(String name, List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind(name, "case_sensitive", "attribute");
        List<Object> keys = keys(items, arguments.get(1, None.NONE), arguments.flag(0), budget);
        int best = 0;
        for (int i = 1; i < keys.size(); i++) {
            best = PythonOperators.compare(name.equals("min") ? "<" : ">", keys.get(i), keys.get(best), budget)
                    ? i
                    : best;
        }
        return items.isEmpty() ? empty(name) : items.get(best);
    }

    private static Generator unique(List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind("unique", "case_sensitive", "attribute");
        List<Object> keys = keys(items, arguments.get(1, None.NONE), arguments.flag(0), budget);
        Map<Object, Object> firsts = new LinkedHashMap<>();
        for (int i = 0; i < items.size(); i++) {
            firsts.putIfAbsent(PythonValues.key(firsts, keys.get(i), budget), items.get(i));
        }
        return new Generator(new ArrayList<>(firsts.values()));
    }

    private static Generator batch(List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind("batch", "linecount", "fill_with");
        long size = PythonValues.integer(arguments.get(0), "batch");
        if (size < 1) {
            throw TemplateError.invalid("'batch' needs a positive count");
        }
        List<Object> batches = new ArrayList<>();
        List<Object> current = new ArrayList<>();
        for (Object item : items) {
            if (current.isEmpty()) {
                budget.add(batches, current);
            }
            budget.add(current, item);
            current = current.size() == size ? new ArrayList<>() : current;
        }
        while (arguments.has(1) && !current.isEmpty() && current.size() < size) {
            budget.add(current, arguments.get(1));
        }
        return new Generator(batches);
    }

    private static List<Object> sortByAttributes(List<?> items, CallArguments arguments, RenderBudget budget) {
        arguments.bind("sort", "reverse", "case_sensitive", "attribute");
        Object attribute = arguments.get(2, None.NONE);
        List<Object> paths =
                attribute instanceof String text ? PythonStrings.split(text, ",", -1, budget) : List.of(attribute);
        List<Object> keys = new ArrayList<>();
        for (Object item : items) {
            List<Object> key = new ArrayList<>();
            for (Object path : paths) {
                budget.add(key, key(item, path, arguments.flag(1), budget));
            }
            keys.add(key);
        }
        return sort(items, keys, arguments.flag(0), budget);
    }

    private static List<Object> keys(List<?> items, Object path, boolean caseSensitive, RenderBudget budget) {
        List<Object> keys = new ArrayList<>();
        for (Object item : items) {
            budget.add(keys, key(item, path, caseSensitive, budget));
        }
        return keys;
    }

    private static Object key(Object item, Object path, boolean caseSensitive, RenderBudget budget) {
        Object key = Members.path(item, path, budget);
        return !caseSensitive && key instanceof String text ? PythonStrings.recase(text, "lower", budget) : key;
    }

    /** A stable sort of items by their keys. */
    static List<Object> sort(List<?> items, List<?> keys, boolean reverse, RenderBudget budget) {
        budget.items(items.size());
        List<Integer> positions = new ArrayList<>(items.size());
        for (int i = 0; i < items.size(); i++) {
            positions.add(i);
        }
        positions.sort((a, b) -> {
            double order = PythonValues.order(keys.get(a), keys.get(b), budget);
            if (Double.isNaN(order)) {
                throw TemplateError.invalid("cannot sort nan");
            }
            return (int) Math.signum(reverse ? -order : order);
        });
        List<Object> sorted = new ArrayList<>(items.size());
        for (int position : positions) {
            sorted.add(items.get(position));
        }
        return sorted;
    }
}
