package dev.isomer.text.jinja;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Python's rules for truth, equality, order and iteration. Data is {@link None}, {@link Undefined}, a Boolean, Long,
 * BigInteger, Double or String, or a List or Map that is never changed once it is built.
 */
@SuppressWarnings("IfChainToSwitch") // A pattern switch spins a class on first use, which delays the first token.
final class PythonValues {
    private PythonValues() {}

    static String type(Object value) {
        if (value instanceof String || value instanceof Markup) {
            return "str";
        } else if (value instanceof Boolean) {
            return "bool";
        } else if (value instanceof Number) {
            return value instanceof Double ? "float" : "int";
        } else if (value instanceof List) {
            return value instanceof PythonSequence sequence ? sequence.type : "list";
        } else if (value instanceof Map) {
            return "dict";
        } else if (value instanceof None) {
            return "none";
        } else if (value instanceof Undefined) {
            return "undefined";
        } else if (value instanceof Generator) {
            return "generator";
        } else if (value instanceof Namespace) {
            return "namespace";
        }
        return value instanceof ForLoop ? "loop" : "function";
    }

    static TemplateError mismatch(String user, String wanted, Object found) {
        return TemplateError.invalid(
                found instanceof Undefined undefined
                        ? undefined.problem()
                        : user + " needs " + wanted + ", not " + type(found));
    }

    static String string(Object value, String user) {
        if (value instanceof String text) {
            return text;
        }
        throw mismatch("'" + user + "'", "a string", value);
    }

    static Map<?, ?> dict(Object value, String user) {
        if (value instanceof Map<?, ?> dict) {
            return dict;
        }
        throw mismatch("'" + user + "'", "a dict", value);
    }

    static long integer(Object value, String user) {
        if (value instanceof Long number) {
            return number;
        } else if (value instanceof Boolean flag) {
            return flag ? 1 : 0;
        }
        throw value instanceof BigInteger ? PythonNumbers.overflow() : mismatch("'" + user + "'", "an integer", value);
    }

    static double real(Object value, String user) {
        if (!isNumber(value)) {
            throw mismatch("'" + user + "'", "a number", value);
        }
        return value instanceof Number number ? number.doubleValue() : (double) integer(value, user);
    }

    static boolean isNumber(Object value) {
        return value instanceof Number || value instanceof Boolean;
    }

    static boolean isInteger(Object value) {
        return isNumber(value) && !(value instanceof Double);
    }

    static boolean truth(Object value) {
        if (value instanceof Boolean flag) {
            return flag;
        } else if (value instanceof String text) {
            return !text.isEmpty();
        } else if (value instanceof List<?> list) {
            return !list.isEmpty();
        } else if (value instanceof Map<?, ?> dict) {
            return !dict.isEmpty();
        } else if (value instanceof Number number) {
            return number.doubleValue() != 0;
        }
        return !(value instanceof None || value instanceof Undefined);
    }

    static long length(Object value, RenderBudget budget) {
        if (value instanceof String text) {
            return PythonStrings.length(budget.scan(text));
        } else if (value instanceof List<?> list) {
            return list.size();
        } else if (value instanceof Map<?, ?> dict) {
            return dict.size();
        } else if (value instanceof ForLoop loop) {
            return loop.length();
        } else if (value instanceof Undefined) {
            return 0;
        }
        throw mismatch("'length'", "a string, list or dict", value);
    }

    /** The items that a loop over the value visits. The caller charges for visiting them. */
    static List<?> iterate(Object value, RenderBudget budget) {
        if (value instanceof List<?> list) {
            return list;
        } else if (value instanceof Map<?, ?> dict) {
            budget.items(dict.size());
            return new ArrayList<>(dict.keySet());
        } else if (value instanceof String text) {
            List<Object> characters = new ArrayList<>();
            for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
                budget.add(characters, Character.toString(text.codePointAt(i)));
            }
            return characters;
        } else if (value instanceof Generator generator) {
            return generator.take(Integer.MAX_VALUE);
        } else if (value instanceof Undefined) {
            return List.of();
        }
        throw mismatch("iteration", "a string, list or dict", value);
    }

    static List<Object> pairs(Map<?, ?> dict, RenderBudget budget) {
        List<Object> pairs = new ArrayList<>();
        for (Map.Entry<?, ?> entry : dict.entrySet()) {
            budget.add(pairs, PythonSequence.tuple(entry.getKey(), entry.getValue()));
        }
        return pairs;
    }

    /** The form under which a dict holds or would hold a key: to Python, 1, 1.0 and True are one key. */
    static Object key(Map<?, ?> dict, Object key, RenderBudget budget) {
        if (key instanceof String text) {
            return budget.scan(text);
        } else if (isNumber(key)) {
            double number = real(key, "a key");
            for (Object form : List.<Object>of((long) number, number, number != 0)) {
                if (dict.containsKey(form) && equal(form, key, budget)) {
                    return form;
                }
            }
            return key;
        } else if (key instanceof Undefined) {
            return new Undefined("a key is undefined");
        } else if (key instanceof None) {
            return key;
        }
        throw mismatch("a dict's key", "a string, a number or none", key);
    }

    static boolean equal(Object a, Object b, RenderBudget budget) {
        return equal(a, b, 0, budget);
    }

    private static boolean equal(Object a, Object b, int depth, RenderBudget budget) {
        TemplateLimits.checkValueDepth(depth);
        budget.step(1);
        if (a instanceof String x) {
            return b instanceof String y
                    && x.length() == y.length()
                    && budget.scan(x).equals(y);
        } else if (isNumber(a) && isNumber(b)) {
            return PythonNumbers.compare(a, b) == 0;
        } else if (a instanceof List<?> x) {
            return b instanceof List<?> y
                    && type(x).equals(type(y))
                    && x.size() == y.size()
                    && commonPrefix(x, y, depth, budget) == x.size();
        } else if (a instanceof Map<?, ?> x) {
            if (!(b instanceof Map<?, ?> y) || x.size() != y.size()) {
                return false;
            }
            for (Map.Entry<?, ?> entry : x.entrySet()) {
                Object other = y.get(key(y, entry.getKey(), budget));
                if (other == null || !equal(entry.getValue(), other, depth + 1, budget)) {
                    return false;
                }
            }
            return true;
        }
        return a instanceof Undefined ? b instanceof Undefined : identical(a, b);
    }

    @SuppressWarnings("ReferenceEquality")
    static boolean identical(Object a, Object b) {
        return a == b;
    }

    private static int commonPrefix(List<?> a, List<?> b, int depth, RenderBudget budget) {
        int count = 0;
        while (count < a.size() && count < b.size() && equal(a.get(count), b.get(count), depth + 1, budget)) {
            count++;
        }
        return count;
    }

    /** Negative, zero or positive as {@code a} is less than, equal to or more than {@code b}; NaN if they are unordered. */
    static double order(Object a, Object b, RenderBudget budget) {
        return order(a, b, 0, budget);
    }

    private static double order(Object a, Object b, int depth, RenderBudget budget) {
        TemplateLimits.checkValueDepth(depth);
        budget.step(1);
        if (isNumber(a) && isNumber(b)) {
            return PythonNumbers.compare(a, b);
        } else if (a instanceof String x && b instanceof String y) {
            return PythonStrings.compare(budget.scan(x), y);
        } else if (a instanceof List<?> x && b instanceof List<?> y && type(x).equals(type(y))) {
            int same = commonPrefix(x, y, depth, budget);
            return same < x.size() && same < y.size()
                    ? order(x.get(same), y.get(same), depth + 1, budget)
                    : x.size() - y.size();
        }
        Undefined.check(a);
        Undefined.check(b);
        throw TemplateError.invalid("cannot order " + type(a) + " and " + type(b));
    }
}
