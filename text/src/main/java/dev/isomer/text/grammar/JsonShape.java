package dev.isomer.text.grammar;

/** One form that a JSON value may take. {@code room} is how many arrays and objects may still open inside one another. */
interface JsonShape {
    /** Returns whether some value has this form. */
    default boolean fits(int room) {
        return true;
    }

    /** Returns the position before such a value, which fits. */
    DfaState start(int room, LazyDfa machine);
}
