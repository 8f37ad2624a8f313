package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The probability of each label for one text or pair. A regression model gives its values in their place. Immutable. */
public final class Classification {
    private final List<String> labels;
    private final float[] probabilities;
    private final boolean truncated;

    /** Takes one or more labels, and a probability for each. */
    public Classification(List<String> labels, float[] probabilities, boolean truncated) {
        if (labels.isEmpty() || labels.size() != probabilities.length) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "There are " + labels.size() + " labels and " + probabilities.length + " probabilities.");
        }
        this.labels = List.copyOf(labels);
        this.probabilities = probabilities.clone();
        this.truncated = truncated;
    }

    /** Returns the most probable label, and of equals the first. */
    public String label() {
        return labels.get(best());
    }

    /** Returns the probability of {@link #label}. */
    public float probability() {
        return probabilities[best()];
    }

    /** Returns the probability of one of the {@link #labels}. */
    public float probability(String label) {
        int index = labels.indexOf(label);
        if (index < 0) {
            throw new IsomerException(Reason.INVALID_INPUT, "There is no label " + label + ", only " + labels + ".");
        }
        return probabilities[index];
    }

    /** Returns all labels: the model's in its own order, or the candidates in the order given. */
    public List<String> labels() {
        return labels;
    }

    /** Returns a copy of the probabilities, in the order of {@link #labels}. */
    public float[] probabilities() {
        return probabilities.clone();
    }

    /** Returns whether the text was cut to fit {@link Classifier#maxTokens}, which happens only on request. */
    public boolean truncated() {
        return truncated;
    }

    private int best() {
        return IntStream.range(0, probabilities.length)
                .reduce(0, (best, next) -> probabilities[next] > probabilities[best] ? next : best);
    }

    @Override
    public String toString() {
        return IntStream.range(0, probabilities.length)
                .mapToObj(i -> labels.get(i) + "=" + probabilities[i])
                .collect(Collectors.joining(", ", "Classification[", truncated ? ", truncated]" : "]"));
    }
}
