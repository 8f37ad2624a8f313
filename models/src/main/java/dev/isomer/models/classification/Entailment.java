package dev.isomer.models.classification;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** Which of a model's labels say that a hypothesis follows from a text, and that it does not. */
record Entailment(int entailed, int contradicted) {
    /** Finds them by name. Of two labels the other one is the opposite, whatever it is called. */
    static Entailment among(List<String> labels, String model) {
        OptionalInt entailed = find(labels, "entail");
        OptionalInt contradicted = labels.size() == 2 && entailed.isPresent()
                ? OptionalInt.of(1 - entailed.getAsInt())
                : find(labels, "contradict");
        if (entailed.isEmpty() || contradicted.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " cannot take candidate labels: it has no label "
                            + (entailed.isEmpty() ? "entailment" : "contradiction") + ", only " + labels
                            + ". Use its own labels, or an entailment model such as "
                            + ClassificationModel.ENTAILMENT_MODEL
                            + ".");
        }
        return new Entailment(entailed.getAsInt(), contradicted.getAsInt());
    }

    private static OptionalInt find(List<String> labels, String start) {
        return IntStream.range(0, labels.size())
                .filter(i -> labels.get(i).toLowerCase(Locale.ROOT).startsWith(start))
                .findFirst();
    }

    /**
     * Returns each candidate's probability, from its logits in each window. What follows from a part of a text follows
     * from the text, so the best window counts.
     */
    float[] probabilities(List<List<float[]>> candidates, boolean multiLabel) {
        float[] scores = new float[candidates.size()];
        for (int i = 0; i < scores.length; i++) {
            scores[i] = (float) candidates.get(i).stream()
                    .mapToDouble(logits -> multiLabel
                            ? Probabilities.sigmoid((double) logits[entailed] - logits[contradicted])
                            : logits[entailed])
                    .max()
                    .orElseThrow();
        }
        return multiLabel ? scores : Probabilities.softmax(scores);
    }
}
