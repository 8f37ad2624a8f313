package dev.isomer.models.detection;

import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What a model's files say that it is for.
 *
 * @param kinds the jobs that may take it, the likeliest first; none if Isomer has no such job
 * @param description what to call it, such as "a reranker"
 * @param evidence why, as a clause
 */
public record Purpose(List<ModelKind> kinds, String description, String evidence) {
    /** Returns the purpose of a model that is of one of these kinds. */
    public static Purpose of(String evidence, ModelKind... kinds) {
        List<ModelKind> all = List.of(kinds);
        return new Purpose(all, all.stream().map(ModelKind::toString).collect(Collectors.joining(" or ")), evidence);
    }

    /** Refuses the model, unless it may be loaded as {@code wanted}. */
    public void require(String model, ModelKind wanted) {
        if (!kinds.contains(wanted)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " is " + description + ", not " + wanted + ": " + evidence + ". "
                            + (kinds.isEmpty()
                                    ? "OnnxModel runs its ONNX export."
                                    : kinds.getFirst().advice()));
        }
    }
}
