package dev.isomer.models.jinja;

/** A string under construction, charged to the budget as it grows. */
final class Output {
    private final StringBuilder text = new StringBuilder();
    private final Budget budget;

    Output(Budget budget) {
        this.budget = budget;
    }

    void add(String part) {
        reserve(part.length());
        text.append(part);
    }

    void add(int codePoint) {
        reserve(Character.charCount(codePoint));
        text.appendCodePoint(codePoint);
    }

    void repeat(String part, long count) {
        if (count > 0 && !part.isEmpty()) {
            Limits.checkString(count);
            reserve(count * part.length());
            text.repeat(part, (int) count);
        }
    }

    private void reserve(long length) {
        Limits.checkString(text.length() + length);
        budget.build(length);
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
