package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Labels of your own, for a {@link Classifier} that was trained on entailment. Each becomes a hypothesis, such as "This
 * example is sports.", and the model tells how well that follows from the text. Immutable.
 */
public final class ZeroShot {
    private static final String PLACE = "{}";

    private final List<String> labels;
    private final String template;
    private final boolean multiLabel;

    private ZeroShot(List<String> labels, String template, boolean multiLabel) {
        this.labels = labels;
        this.template = template;
        this.multiLabel = multiLabel;
    }

    /** Takes the candidates, as {@link #of(List)} does. */
    public static ZeroShot of(String... labels) {
        return of(List.of(labels));
    }

    /** Takes one or more different candidates. The probabilities of several add up to 1. */
    public static ZeroShot of(List<String> labels) {
        List<String> copy = List.copyOf(labels);
        if (copy.isEmpty()) {
            throw invalid("Give at least one candidate label.");
        }
        Set<String> seen = new HashSet<>();
        for (String label : copy) {
            if (label.isBlank()) {
                throw invalid("Candidate label number " + (seen.size() + 1) + " is empty.");
            } else if (!seen.add(label)) {
                throw invalid("The candidate label " + label + " is given twice.");
            }
        }
        return new ZeroShot(copy, "This example is " + PLACE + ".", false);
    }

    /** Sets the hypothesis, with <code>{}</code> where the label goes. The default is <code>This example is {}.</code> */
    public ZeroShot withTemplate(String hypothesis) {
        if (!hypothesis.contains(PLACE)) {
            throw invalid("The template \"" + hypothesis + "\" has no " + PLACE + " where the label goes.");
        }
        return new ZeroShot(labels, hypothesis, multiLabel);
    }

    /** Sets whether any number of labels may hold, so that each gets a probability of its own. */
    public ZeroShot withMultiLabel(boolean on) {
        return new ZeroShot(labels, template, on);
    }

    /** Returns the candidates, in the order given. */
    public List<String> labels() {
        return labels;
    }

    /** Returns the hypothesis of each candidate. */
    public List<String> hypotheses() {
        return labels.stream().map(label -> template.replace(PLACE, label)).toList();
    }

    /** Returns whether each label gets a probability of its own, as an only candidate always does. */
    public boolean multiLabel() {
        return multiLabel || labels.size() == 1;
    }

    private static IsomerException invalid(String message) {
        return new IsomerException(Reason.INVALID_INPUT, message);
    }
}
