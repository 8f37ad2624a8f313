package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One way to satisfy a schema: the subschemas whose own keywords all hold, once a branch of each choice is taken. */
record SchemaBranch(Set<Subschema> parts) {
    SchemaBranch and(SchemaBranch other) {
        Set<Subschema> both = new LinkedHashSet<>(parts);
        both.addAll(other.parts);
        return new SchemaBranch(both);
    }

    Set<String> types() {
        Set<String> types = new HashSet<>(Subschema.TYPES);
        parts.forEach(part -> types.retainAll(part.types));
        return types;
    }

    /** Returns the values that every {@code enum} and {@code const} lists, or null if there is neither. */
    @Nullable
    Set<Object> listed(GrammarBudget budget) {
        Set<Object> common = null;
        for (Subschema part : parts) {
            for (Set<Object> values : part.enums) {
                budget.spend(SchemaJson.weight(values, 1));
                if (common == null) {
                    common = new LinkedHashSet<>(values);
                } else {
                    common.retainAll(values);
                }
            }
        }
        return common;
    }

    Set<String> required() {
        Set<String> names = new LinkedHashSet<>();
        parts.forEach(part -> names.addAll(part.required));
        return names;
    }

    /** Returns the subschemas that the value of a property must satisfy. */
    List<Subschema> property(String name) {
        return each(part -> part.properties.getOrDefault(name, part.additionalProperties));
    }

    /** Returns a keyword's values in the parts that have it. */
    <T> List<T> each(Function<Subschema, @Nullable T> keyword) {
        List<T> values = new ArrayList<>();
        for (Subschema part : parts) {
            T value = keyword.apply(part);
            if (value != null) {
                values.add(value);
            }
        }
        return values;
    }
}
