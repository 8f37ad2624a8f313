package dev.isomer.models.jinja;

/** A missing value: false, empty and printed as nothing. Any other use fails, and says what was missing. */
record Undefined(String problem) {
    static void check(Object value) {
        if (value instanceof Undefined undefined) {
            throw Refusal.invalid(undefined.problem);
        }
    }
}
