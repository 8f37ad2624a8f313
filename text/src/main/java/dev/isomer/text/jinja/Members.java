package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Attributes, items and slices. {@code a.b} tries a method before a key and {@code a['b']} a key first, as in Jinja2. */
final class Members {
    private Members() {}

    static Object attribute(Object owner, String name, RenderBudget budget) {
        Undefined.check(owner);
        budget.scan(name);
        Object found;
        if (owner instanceof ForLoop loop) {
            found = loop.attribute(name);
        } else if (owner instanceof Namespace namespace) {
            found = namespace.attributes.get(name);
        } else {
            found = Methods.find(owner, name);
            if (found == null && owner instanceof Map<?, ?> dict) {
                found = dict.get(name);
            }
        }
        return found != null ? found : missing(owner, "attribute '" + Printer.brief(name) + "'");
    }

    static Object item(Object owner, Object key, RenderBudget budget) {
        Undefined.check(owner);
        if (owner instanceof Map<?, ?> dict
                && (key instanceof String || key instanceof None || PythonValues.isNumber(key))) {
            Object found = dict.get(PythonValues.key(dict, key, budget));
            if (found != null) {
                return found;
            }
        } else if (PythonValues.isInteger(key) && isIndexed(owner)) {
            long length = PythonValues.length(owner, budget);
            long written = PythonValues.integer(key, "[]");
            long index = written < 0 ? written + length : written;
            if (index >= 0 && index < length) {
                return owner instanceof String text
                        ? Character.toString(text.codePointAt(text.offsetByCodePoints(0, (int) index)))
                        : ((List<?>) owner).get((int) index);
            }
        }
        return key instanceof String name
                ? attribute(owner, name, budget)
                : missing(owner, "item " + (key instanceof Long ? key : "of type " + PythonValues.type(key)));
    }

    /** Follows a filter's {@code attribute} argument, such as {@code 'function.name'}. None stands for the item itself. */
    static Object path(Object item, Object path, RenderBudget budget) {
        if (!(path instanceof String dotted)) {
            return path instanceof None ? item : Markup.plain(item(item, path, budget));
        }
        Object value = item;
        for (int start = 0, end; start <= dotted.length(); start = end + 1) {
            int dot = dotted.indexOf('.', start);
            end = dot < 0 ? dotted.length() : dot;
            String part = budget.scan(dotted.substring(start, end));
            Long index =
                    !part.isEmpty() && Character.isDigit(part.charAt(0)) ? PythonNumbers.parseInteger(part, 10) : null;
            value = Markup.plain(item(value, index == null ? part : index, budget));
        }
        return value;
    }

    static Object slice(Object owner, Object start, Object stop, Object step, RenderBudget budget) {
        if (!isIndexed(owner)) {
            throw PythonValues.mismatch("a slice", "a string or list", owner);
        }
        long stride = step instanceof None
                ? 1
                : Math.clamp(PythonValues.integer(step, "[::]"), -Integer.MAX_VALUE, Integer.MAX_VALUE);
        if (stride == 0) {
            throw TemplateError.invalid("a slice's step cannot be zero");
        }
        long length = PythonValues.length(owner, budget);
        long lowest = stride > 0 ? 0 : -1;
        long highest = lowest + length;
        long from = start instanceof None ? (stride > 0 ? lowest : highest) : bound(start, length, lowest);
        long to = stop instanceof None ? (stride > 0 ? highest : lowest) : bound(stop, length, lowest);
        int count = (int) Math.max(0, Math.ceilDiv(to - from, stride));
        if (owner instanceof String text) {
            return count == 0 ? "" : characters(text, (int) from, count, (int) stride, budget);
        }
        List<?> items = (List<?>) owner;
        if (stride == 1 && !(items instanceof PythonSequence)) {
            // A view, because some templates slice the rest of the conversation at every message.
            budget.items(0);
            return items.subList((int) from, (int) from + count);
        }
        budget.items(count);
        List<Object> picked = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            picked.add(items.get((int) (from + i * stride)));
        }
        return PythonSequence.like(items, picked);
    }

    private static String characters(String text, int from, int count, int stride, RenderBudget budget) {
        int at = text.offsetByCodePoints(0, from);
        if (stride == 1) {
            return budget.keep(text.substring(at, text.offsetByCodePoints(at, count)));
        }
        OutputBuffer out = new OutputBuffer(budget);
        for (int i = 0; i < count; i++) {
            at = text.offsetByCodePoints(at, i == 0 ? 0 : stride);
            out.add(text.codePointAt(at));
        }
        return out.toString();
    }

    private static long bound(Object written, long length, long lowest) {
        long index = PythonValues.integer(written, "[:]");
        return Math.clamp(index < 0 ? index + length : index, lowest, lowest + length);
    }

    private static boolean isIndexed(Object value) {
        return value instanceof String || (value instanceof List && !PythonSequence.isView(value));
    }

    private static Undefined missing(Object owner, String member) {
        return new Undefined(PythonValues.type(owner) + " has no " + member);
    }
}
