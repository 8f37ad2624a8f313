package dev.isomer.text.jinja;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Copies the caller's values into the interpreter's own, and refuses any other Java object. */
@SuppressWarnings("IfChainToSwitch") // A pattern switch spins a class on first use, which delays the first token.
final class Variables {
    private Variables() {}

    static Scope copy(Map<String, ?> variables, RenderBudget budget) {
        Scope scope = new Scope(null);
        for (Map.Entry<String, ?> variable : variables.entrySet()) {
            scope.set(variable.getKey(), copy(variable.getValue(), variable.getKey(), 0, budget));
        }
        return scope;
    }

    private static Object copy(@Nullable Object value, String name, int depth, RenderBudget budget) {
        TemplateLimits.checkValueDepth(depth);
        if (value == null) {
            return None.NONE;
        } else if (value instanceof String text) {
            TemplateLimits.checkString(text.length());
            budget.grant(text.length());
            return text;
        } else if (value instanceof Boolean || value instanceof Long || value instanceof Double) {
            return value;
        } else if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return ((Number) value).longValue();
        } else if (value instanceof BigInteger big) {
            // A tool's schema may hold a bound such as 2^64 - 1, which is only printed or compared.
            if (big.bitLength() > Double.MAX_EXPONENT) {
                throw TemplateError.limit("an integer in '" + name + "'", Double.MAX_EXPONENT, "bits");
            }
            return big.bitLength() < Long.SIZE ? (Object) big.longValue() : big;
        } else if (value instanceof List<?> list) {
            budget.items(list.size());
            List<Object> items = new ArrayList<>(list.size());
            for (Object item : list) {
                items.add(copy(item, name, depth + 1, budget));
            }
            return items;
        } else if (value instanceof Map<?, ?> map) {
            budget.items(map.size());
            Map<Object, Object> dict = new LinkedHashMap<>();
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                Object key = copy(entry.getKey(), name, depth + 1, budget);
                dict.put(PythonValues.key(dict, key, budget), copy(entry.getValue(), name, depth + 1, budget));
            }
            return dict;
        }
        throw TemplateError.invalid(
                "the variable '" + name + "' holds a " + value.getClass().getName()
                        + ", but a template takes only null, Boolean, integers, Double, String, List and Map");
    }
}
