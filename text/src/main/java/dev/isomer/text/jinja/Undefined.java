package dev.isomer.text.jinja;

/** A missing value: false, empty and printed as nothing. Any other use fails, and says what was missing. */
record Undefined(String problem) {
    static void check(Object value) {
        if (value instanceof Undefined undefined) {
            throw TemplateError.invalid(undefined.problem);
        }
    }
}
