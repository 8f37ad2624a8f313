package dev.isomer.text.jinja;

import java.util.List;

/** What {@code map}, {@code select} and their kin return. As in Python it is always true, has no length, and is read once. */
final class Generator {
    private final List<?> items;
    private int next;

    Generator(List<?> items) {
        this.items = items;
    }

    /** Consumes up to {@code count} items. */
    List<?> take(int count) {
        int start = next;
        next += Math.min(count, items.size() - start);
        return items.subList(start, next);
    }
}
