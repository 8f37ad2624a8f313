package dev.isomer.models.classification;

import dev.isomer.runtime.json.JsonObject;
import java.util.List;

/** What a text classifier's logits mean. */
enum ProblemType {
    SINGLE_LABEL,
    MULTI_LABEL,
    REGRESSION;

    private static final String KEY = "problem_type";

    /** Chooses as transformers' pipeline does, in which an only label is independent. */
    static ProblemType of(JsonObject config, int labels) {
        return switch (config.string(KEY, "single_label_classification")) {
            case "single_label_classification" -> labels == 1 ? MULTI_LABEL : SINGLE_LABEL;
            case "multi_label_classification" -> MULTI_LABEL;
            case "regression" -> REGRESSION;
            default ->
                throw config.invalid(
                        KEY,
                        "is " + config.string(KEY)
                                + ", not single_label_classification, multi_label_classification or regression");
        };
    }

    /** Returns a text's result from its windows' logits. An independent label holds for a text if it holds in any part. */
    float[] probabilities(List<float[]> windows) {
        return switch (this) {
            case SINGLE_LABEL ->
                Probabilities.mean(windows.stream().map(Probabilities::softmax).toList());
            case REGRESSION -> Probabilities.mean(windows);
            case MULTI_LABEL -> {
                float[] best = Probabilities.max(windows);
                for (int i = 0; i < best.length; i++) {
                    best[i] = Probabilities.sigmoid(best[i]);
                }
                yield best;
            }
        };
    }
}
