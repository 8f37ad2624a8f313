package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Compiles a schema into {@link ValueSet}, one for each set of subschemas that meet at some place in a document. */
final class SchemaCompiler {
    private record Pending(ValueSet values, Spelled<List<Subschema>> schemas) {}

    /** One subschema may apply at places with different notations. */
    private record Spelled<T>(T what, Notation notation) {}

    private record LanguageKey(List<Automaton> automata, int least) {}

    private final GrammarBudget budget;
    private final SchemaBranches cases;
    private final Subschema string = new Subschema(Map.of("type", "string"), "#");
    private final Map<Spelled<List<Subschema>>, ValueSet> compiled = new HashMap<>();
    private final List<ValueSet> all = new ArrayList<>();
    private final Map<Spelled<SchemaBranch>, List<JsonShape>> shapes = new HashMap<>();
    private final Map<String, Automaton> patterns = new HashMap<>();
    private final Map<LanguageKey, RegularLanguage> languages = new HashMap<>();

    /** A queue and not recursion, since references may chain further than the stack. */
    private final Deque<Pending> pending = new ArrayDeque<>();

    private SchemaCompiler(Object json, GrammarBudget budget) {
        this.budget = budget;
        cases = new SchemaBranches(json, budget);
    }

    static ValueSet compile(String schema, Notation notation, GrammarBudget budget) {
        budget.nextSchema();
        return new SchemaCompiler(SchemaJson.read(schema), budget).compile(notation);
    }

    private ValueSet compile(Notation notation) {
        ValueSet root = values(List.of(cases.root()), notation);
        while (!pending.isEmpty()) {
            fill(pending.remove());
        }
        cases.checkExclusive();
        ValueSet.measure(all);
        if (!root.fits(ValueSet.MAX_DEPTH)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "No value satisfies the schema" + culprit(notation) + ", or none that nests at most "
                            + ValueSet.MAX_DEPTH + " deep.");
        }
        return root;
    }

    /** Follows required properties to the deepest that has no value. */
    private String culprit(Notation outermost) {
        Notation notation = outermost;
        Subschema at = cases.root();
        Set<Subschema> seen = new HashSet<>();
        while (seen.add(at)) {
            notation = notation.inner();
            for (SchemaBranch way : cases.of(List.of(at))) {
                for (String name : way.required()) {
                    List<Subschema> schemas = way.property(name);
                    ValueSet values = compiled.get(new Spelled<>(schemas, notation));
                    if (values != null && !values.fits(ValueSet.MAX_DEPTH)) {
                        at = schemas.getFirst();
                    }
                }
            }
        }
        return " at " + at.place;
    }

    private ValueSet values(List<Subschema> schemas, Notation notation) {
        budget.spend(10L + schemas.size());
        return compiled.computeIfAbsent(new Spelled<>(schemas, notation), key -> {
            ValueSet values = newValues();
            pending.add(new Pending(values, key));
            return values;
        });
    }

    private ValueSet newValues() {
        ValueSet values = new ValueSet();
        all.add(values);
        return values;
    }

    private void fill(Pending work) {
        Set<String> words = new LinkedHashSet<>();
        Set<JsonShape> distinct = new LinkedHashSet<>();
        Notation notation = work.schemas().notation();
        for (SchemaBranch way : cases.of(work.schemas().what())) {
            way.parts().stream().findFirst().ifPresent(part -> budget.workOn(part.place));
            Set<Object> listed = way.listed(budget);
            if (listed == null) {
                distinct.addAll(shapes.computeIfAbsent(new Spelled<>(way, notation), _ -> shapes(way, notation)));
            }
            Set<String> types = way.types();
            StringShape strings = listed == null ? null : string(way, List.of(), notation);
            for (Object value : listed == null ? List.of(true, false, SchemaJson.Null.NULL) : listed) {
                if (admits(way, types, strings, value)) {
                    for (String word : notation.spellings(value)) {
                        budget.spend(2 + word.length() / 8);
                        words.add(word);
                    }
                }
            }
        }
        if (!words.isEmpty()) {
            distinct.add(new LiteralSet(List.copyOf(words)));
        }
        distinct.forEach(work.values()::add);
    }

    /** Returns whether the other keywords allow a value that is written out. */
    private boolean admits(SchemaBranch way, Set<String> types, @Nullable StringShape strings, Object value) {
        budget.spend(way.parts().size() + (value instanceof String text ? text.length() / 8L : 0));
        return switch (value) {
            case String text -> types.contains("string") && strings != null && strings.contains(text);
            case BigDecimal number ->
                types.contains(number.scale() > 0 ? "number" : "integer")
                        && bounds(way).stream().allMatch(bound -> bound.admits(number))
                        && divisors(way).stream()
                                .allMatch(divisor -> number.remainder(divisor).signum() == 0);
            case Boolean _ -> types.contains("boolean");
            case SchemaJson.Null _ -> types.contains("null");
            default -> {
                for (Subschema part : way.parts()) {
                    if (describesObject(part) || describesArray(part)) {
                        throw Subschema.refusal(
                                Reason.UNSUPPORTED,
                                "enum\" or \"const",
                                part.place,
                                "lists an object or an array beside keywords for their contents, which is not supported");
                    }
                }
                yield types.contains(value instanceof List<?> ? "array" : "object");
            }
        };
    }

    private static boolean describesObject(Subschema part) {
        return part.listsProperties
                || !part.required.isEmpty()
                || part.additionalProperties != null
                || part.propertyNames != null;
    }

    private static boolean describesArray(Subschema part) {
        return part.items != null
                || !part.prefixItems.isEmpty()
                || part.minItems > 0
                || part.maxItems < Subschema.UNBOUNDED;
    }

    private List<JsonShape> shapes(SchemaBranch way, Notation notation) {
        Set<String> types = way.types();
        List<JsonShape> shapes = new ArrayList<>();
        if (types.contains("object")) {
            shapes.add(object(way, notation));
        }
        if (types.contains("array")) {
            shapes.add(array(way, notation.inner()));
        }
        if (types.contains("string")) {
            shapes.add(string(way, List.of(), notation));
        }
        if (types.contains("integer")) {
            shapes.add(number(way, !types.contains("number")));
        }
        return shapes;
    }

    private ObjectShape object(SchemaBranch way, Notation notation) {
        Set<String> required = way.required();
        Set<String> names = new LinkedHashSet<>();
        way.parts().forEach(part -> names.addAll(part.properties.keySet()));
        names.addAll(required);
        List<ObjectShape.Property> properties = new ArrayList<>();
        for (String name : names) {
            budget.spend(way.parts().size() + (long) name.length());
            properties.add(new ObjectShape.Property(
                    name, values(way.property(name), notation.inner()), required.contains(name)));
        }
        if (notation == Notation.GEMMA) {
            properties.sort(Comparator.comparing(ObjectShape.Property::name, String.CASE_INSENSITIVE_ORDER));
        }
        List<Subschema> keys = way.<Subschema>each(part -> part.propertyNames);
        if (!keys.isEmpty() && !names.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "The schema's \"propertyNames\" at " + keys.getFirst().place
                            + " is not supported beside named properties.");
        }
        List<Subschema> additional = way.<Subschema>each(part -> part.additionalProperties);
        boolean invited = !additional.isEmpty() || way.parts().stream().noneMatch(part -> part.listsProperties);
        if (!invited || additional.stream().anyMatch(schema -> schema.types.isEmpty())) {
            return new ObjectShape(properties, null, notation);
        }
        ValueSet otherNames;
        if (names.isEmpty()) {
            keys.add(string);
            otherNames = values(keys, notation.keys());
        } else {
            otherNames = newValues();
            otherNames.add(string(
                    new SchemaBranch(Set.of()),
                    List.of(Automaton.of(names, budget).complement()),
                    notation.keys()));
        }
        return new ObjectShape(
                properties, new ObjectShape.Others(otherNames, values(additional, notation.inner())), notation);
    }

    private ArrayShape array(SchemaBranch way, Notation ofItems) {
        int prefix =
                way.parts().stream().mapToInt(part -> part.prefixItems.size()).reduce(0, Math::max);
        List<ValueSet> items = IntStream.rangeClosed(0, prefix)
                .mapToObj(i -> values(
                        way.<Subschema>each(part -> i < part.prefixItems.size() ? part.prefixItems.get(i) : part.items),
                        ofItems))
                .toList();
        return new ArrayShape(
                items,
                way.parts().stream().mapToInt(part -> part.minItems).reduce(0, Math::max),
                way.parts().stream().mapToInt(part -> part.maxItems).reduce(Subschema.UNBOUNDED, Math::min));
    }

    private StringShape string(SchemaBranch way, List<Automaton> further, Notation notation) {
        List<Automaton> automata = new ArrayList<>(further);
        if (notation == Notation.BARE_KEY) {
            automata.add(patterns.computeIfAbsent(Notation.BARE, text -> PatternCompiler.compile(text, "#", budget)));
        }
        int least = 0;
        int most = Subschema.UNBOUNDED;
        for (Subschema part : way.parts()) {
            least = Math.max(least, part.minLength);
            most = Math.min(most, part.maxLength);
            if (part.pattern != null) {
                automata.add(patterns.computeIfAbsent(
                        part.pattern, text -> PatternCompiler.compile(text, part.place, budget)));
            }
            Automaton format = part.format == null ? null : StringFormats.automaton(part.format);
            if (part.format != null && format != null) {
                automata.add(format);
                most = Math.min(most, StringFormats.maxLength(part.format));
            }
        }
        RegularLanguage language = automata.isEmpty()
                ? RegularLanguage.ANY
                : languages.computeIfAbsent(new LanguageKey(automata, least), this::language);
        return new StringShape(language, least, most, notation);
    }

    private RegularLanguage language(LanguageKey key) {
        Automaton common = Automaton.ALL;
        for (Automaton automaton : key.automata()) {
            common = common.and(automaton, budget);
        }
        return RegularLanguage.of(common, key.least(), budget);
    }

    private JsonShape number(SchemaBranch way, boolean integer) {
        List<NumberShape.Bound> bounds = bounds(way);
        List<BigDecimal> divisors = divisors(way);
        budget.spend(20L * bounds.size() + 100L * divisors.size() * divisors.size());
        return bounds.isEmpty() && divisors.isEmpty()
                ? new NumberTerm(integer, NumberTerm.Part.START, 0)
                : new NumberShape(integer, bounds, divisors);
    }

    private static List<NumberShape.Bound> bounds(SchemaBranch way) {
        return way.parts().stream().flatMap(part -> part.bounds.stream()).toList();
    }

    private static List<BigDecimal> divisors(SchemaBranch way) {
        return way.<BigDecimal>each(part -> part.multipleOf);
    }
}
