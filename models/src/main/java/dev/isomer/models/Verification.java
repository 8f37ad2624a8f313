package dev.isomer.models;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Whether a {@link RecordedAnswer} is exactly what a model gives, and if not, where it differs. Immutable. */
public final class Verification {
    private final @Nullable Generation answer;
    private final OptionalInt firstDifference;
    private final String description;

    private Verification(@Nullable Generation answer, OptionalInt firstDifference, String description) {
        this.answer = answer;
        this.firstDifference = firstDifference;
        this.description = description;
    }

    static Verification same(Generation answer) {
        return new Verification(
                answer,
                OptionalInt.empty(),
                "The answer is exactly what this model gives for the record's prompt ids.");
    }

    static Verification different(int index, String description) {
        return new Verification(null, OptionalInt.of(index), description);
    }

    /** Returns whether the model gives the recorded ids, ends where they do, and makes the rest of the record of them. */
    public boolean verified() {
        return answer != null;
    }

    /**
     * Returns, unless it is verified, the index from 0 of the first of the answer's ids that is wrong, missing or one too many.
     * If the ids are right and another part of the record is not, it is their number.
     */
    public OptionalInt firstDifference() {
        return firstDifference;
    }

    /** Returns, if it is verified, the answer as generating would have returned it, with any log-probabilities. */
    public Optional<Generation> answer() {
        return Optional.ofNullable(answer);
    }

    /** Returns a sentence that says what differs, or that nothing does. */
    @Override
    public String toString() {
        return description;
    }
}
