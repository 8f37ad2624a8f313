package dev.isomer.text.jinja;

/** Python's {@code None}. Java's null is left to mean that there is no value at all. */
enum None {
    NONE
}
