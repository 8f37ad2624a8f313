package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Multiplies out {@code $ref}, {@code allOf}, {@code anyOf} and {@code oneOf}, at one place in a document. */
final class SchemaBranches {
    private static final int MAX_CHAIN = 100;

    /** A {@link Subschema} takes about a kilobyte. */
    private static final int SUBSCHEMA_UNITS = 200;

    private final Object root;
    private final GrammarBudget budget;
    private final Map<String, Subschema> targets = new HashMap<>();
    private final Map<Subschema, List<SchemaBranch>> known = new HashMap<>();
    private final Set<Subschema> open = new HashSet<>();

    /** The branches of each {@code oneOf}. They are compared late, since a property may lead back to the choice. */
    private final Deque<Exclusive> unchecked = new ArrayDeque<>();

    private record Exclusive(String place, List<List<SchemaBranch>> branches) {}

    SchemaBranches(Object root, GrammarBudget budget) {
        this.root = root;
        this.budget = budget;
    }

    Subschema root() {
        return target("#", "#");
    }

    /** Returns the ways to satisfy all of {@code schemas}. */
    List<SchemaBranch> of(List<Subschema> schemas) {
        List<SchemaBranch> cases = List.of(new SchemaBranch(Set.of()));
        for (Subschema schema : schemas) {
            cases = product(cases, of(schema));
        }
        return cases;
    }

    private List<SchemaBranch> of(Subschema schema) {
        List<SchemaBranch> cases = known.get(schema);
        if (cases != null) {
            return cases;
        }
        if (!open.add(schema)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The schema at " + schema.place
                            + " refers to itself with \"$ref\", and not through a property or an item.");
        }
        if (open.size() > MAX_CHAIN) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The schema at " + schema.place + " ends a chain of more than " + MAX_CHAIN
                            + " references and choices.");
        }
        budget.workOn(schema.place);
        cases = product(List.of(new SchemaBranch(Set.of(schema))), of(schema.allOf));
        if (schema.ref != null) {
            cases = product(cases, of(target(schema.ref, schema.place)));
        }
        if (!schema.anyOf.isEmpty()) {
            List<SchemaBranch> any = new ArrayList<>();
            for (Subschema branch : schema.anyOf) {
                List<SchemaBranch> ways = of(branch);
                budget.spend(ways.size());
                any.addAll(ways);
            }
            cases = product(cases, any);
        }
        if (!schema.oneOf.isEmpty()) {
            cases = oneOf(schema, cases);
        }
        open.remove(schema);
        known.put(schema, cases);
        return cases;
    }

    private List<SchemaBranch> oneOf(Subschema schema, List<SchemaBranch> others) {
        List<SchemaBranch> base = others;
        if (schema.discriminator != null) {
            Subschema tagged = new Subschema(Map.of("required", List.of(schema.discriminator)), schema.place);
            base = product(base, of(tagged));
        }
        List<List<SchemaBranch>> branches = new ArrayList<>();
        for (Subschema branch : schema.oneOf) {
            branches.add(product(base, of(branch)));
        }
        unchecked.add(new Exclusive(schema.place, branches));
        return branches.stream().flatMap(List::stream).toList();
    }

    /** Refuses a {@code oneOf} that does not plainly mean the same as {@code anyOf}. */
    void checkExclusive() {
        while (!unchecked.isEmpty()) {
            Exclusive choice = unchecked.remove();
            for (int a = 0; a < choice.branches().size(); a++) {
                for (int b = 0; b < a; b++) {
                    if (!disjoint(choice.branches().get(a), choice.branches().get(b), true)) {
                        throw Subschema.refusal(
                                Reason.UNSUPPORTED,
                                "oneOf",
                                choice.place(),
                                "is supported only where the branches differ in type or in a required constant, and "
                                        + b + " and " + a + " do not: use \"anyOf\"");
                    }
                }
            }
        }
    }

    private boolean disjoint(List<SchemaBranch> left, List<SchemaBranch> right, boolean byProperties) {
        budget.spend(1);
        return left.stream().allMatch(a -> right.stream().allMatch(b -> disjoint(a, b, byProperties)));
    }

    private boolean disjoint(SchemaBranch a, SchemaBranch b, boolean byProperties) {
        SchemaBranch both = a.and(b);
        budget.spend(5L * both.parts().size());
        Set<String> types = both.types();
        Set<Object> listed = both.listed(budget);
        if (types.isEmpty() || (listed != null && listed.isEmpty())) {
            return true;
        }
        if (!byProperties || !types.equals(Set.of("object"))) {
            return false;
        }
        Set<String> required = both.required();
        budget.spend(required.size());
        return required.stream().anyMatch(name -> disjoint(of(a.property(name)), of(b.property(name)), false));
    }

    private List<SchemaBranch> product(List<SchemaBranch> left, List<SchemaBranch> right) {
        Set<SchemaBranch> cases = new LinkedHashSet<>();
        for (SchemaBranch a : left) {
            for (SchemaBranch b : right) {
                budget.spend(10 + 4L * (a.parts().size() + b.parts().size()));
                cases.add(a.and(b));
            }
        }
        return List.copyOf(cases);
    }

    private Subschema target(String ref, String place) {
        String quoted = SchemaJson.write(ref);
        if (!ref.equals("#") && !ref.startsWith("#/")) {
            throw Subschema.refusal(
                    Reason.UNSUPPORTED, "$ref", place, "is " + quoted + ": only \"#\" and \"#/…\" are supported");
        }
        String pointer = decoded(ref);
        Subschema schema = targets.get(pointer);
        if (schema == null) {
            Object json = root;
            String[] steps = pointer.split("/", -1);
            for (int i = 1; i < steps.length; i++) {
                json = member(json, steps[i].replace("~1", "/").replace("~0", "~"));
                if (json == null) {
                    throw Subschema.refusal(
                            Reason.INVALID_INPUT, "$ref", place, "is " + quoted + ", which points to nothing");
                }
            }
            budget.spend(SchemaJson.weight(json, SUBSCHEMA_UNITS));
            schema = new Subschema(json, pointer);
            targets.put(pointer, schema);
        }
        return schema;
    }

    private static String decoded(String ref) {
        try {
            return URLDecoder.decode(ref.replace("+", "%2B"), StandardCharsets.UTF_8);
        } catch (IllegalArgumentException _) {
            // Generators often leave a % in a name as it is.
            return ref;
        }
    }

    private static @Nullable Object member(Object json, String key) {
        if (json instanceof List<?> list) {
            return key.matches("\\d{1,9}") && Integer.parseInt(key) < list.size()
                    ? list.get(Integer.parseInt(key))
                    : null;
        }
        return json instanceof Map<?, ?> map ? map.get(key) : null;
    }
}
