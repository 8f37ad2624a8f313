package dev.isomer.text.jinja;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A string under construction, charged to the budget as it grows. */
final class OutputBuffer {
    private final StringBuilder text = new StringBuilder();
    private final RenderBudget budget;
    private final @Nullable Consumer<String> listener;

    OutputBuffer(RenderBudget budget) {
        this(budget, null);
    }

    /** The listener sees each string before it is added. */
    OutputBuffer(RenderBudget budget, @Nullable Consumer<String> listener) {
        this.budget = budget;
        this.listener = listener;
    }

    void add(String part) {
        if (listener != null) {
            listener.accept(part);
        }
        reserve(part.length());
        text.append(part);
    }

    void add(int codePoint) {
        reserve(Character.charCount(codePoint));
        text.appendCodePoint(codePoint);
    }

    void repeat(String part, long count) {
        if (count > 0 && !part.isEmpty()) {
            TemplateLimits.checkString(count);
            reserve(count * part.length());
            text.repeat(part, (int) count);
        }
    }

    private void reserve(long length) {
        TemplateLimits.checkString(text.length() + length);
        budget.build(length);
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
