package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Index;

/** The indices of one axis from {@code start} up to {@code end}. Empty where the end is not past the start. */
record Box(Index start, Index end) {
    Index length() {
        return end.minus(start);
    }

    Box hull(Box other) {
        return new Box(start.min(other.start), end.max(other.end));
    }

    Box within(Box other) {
        return new Box(start.max(other.start), end.min(other.end));
    }
}
