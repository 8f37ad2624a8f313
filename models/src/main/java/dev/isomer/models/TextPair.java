package dev.isomer.models;

import java.util.Objects;

/** Two texts that a {@link Classifier} reads together, such as a premise and a hypothesis. */
public record TextPair(String first, String second) {
    /** Neither may be null. */
    public TextPair {
        Objects.requireNonNull(first, "first");
        Objects.requireNonNull(second, "second");
    }
}
