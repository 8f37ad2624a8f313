package dev.isomer.models.generation;

/** Chooses how many rows a step has: one for the last token, and one for each token of a draft. It serves all of a model's threads. */
public interface DraftPolicy {
    /**
     * Returns the rows of a request's next step, from 1 to {@code most}.
     *
     * @param chances for each token of the draft, the chance that it is right if those before it are
     * @param callers how many requests share the step
     * @param left the most tokens that the answer may still have
     */
    int rows(double[] chances, int most, int callers, int left);

    /** Takes the time of a step that one request had to itself, after so many tokens. */
    default void measured(int rows, int length, long nanos) {}
}
