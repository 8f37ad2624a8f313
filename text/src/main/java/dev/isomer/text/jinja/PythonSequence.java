package dev.isomer.text.jinja;

import java.util.AbstractList;
import java.util.List;

/** A tuple, a range or a view of a dict: it reads like a list, but has another type's name and prints differently. */
final class PythonSequence extends AbstractList<Object> {
    final String type;
    private final List<?> items;

    PythonSequence(String type, List<?> items) {
        this.type = type;
        this.items = items;
    }

    static PythonSequence tuple(Object... items) {
        return new PythonSequence("tuple", List.of(items));
    }

    static boolean isView(Object value) {
        return value instanceof PythonSequence sequence && sequence.type.startsWith("dict_");
    }

    /** Gives {@code items} the type of {@code model}. */
    static List<Object> like(Object model, List<Object> items) {
        return model instanceof PythonSequence sequence ? new PythonSequence(sequence.type, items) : items;
    }

    @Override
    public Object get(int index) {
        return items.get(index);
    }

    @Override
    public int size() {
        return items.size();
    }
}
