package dev.isomer.models.reranking;

import dev.isomer.models.detection.Purpose;
import dev.isomer.models.encoder.Activation;
import dev.isomer.models.encoder.Head;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.List;
import java.util.function.BiFunction;

/**
 * Gives each pair its score, and then its relevance.
 *
 * @param logit takes the pair's one logit from the encoder's row
 */
record ScoreHead(BiFunction<Graph.Scope, Tensor, Tensor> logit, Activation activation) implements Head {
    /** Returns the head of a model that scores so many labels, which must be one. */
    static ScoreHead ofLabel(String model, int labels, Activation activation) {
        if (labels != 1) {
            Purpose.of("it scores " + labels + " labels", ModelKind.CLASSIFICATION)
                    .require(model, ModelKind.RERANKING);
        }
        return new ScoreHead((_, logits) -> logits, activation);
    }

    /** Returns the head of a language model. The sigmoid of its logit is the probability of yes, if the answer is yes or no. */
    static ScoreHead ofAnswer(String model, TokenizerPipeline tokenizer, int vocabulary, Activation activation) {
        return ofAnswer(id(model, tokenizer, "yes", vocabulary), id(model, tokenizer, "no", vocabulary), activation);
    }

    /** The same, given the places of the two logits. */
    static ScoreHead ofAnswer(int yes, int no, Activation activation) {
        return new ScoreHead(
                (ops, logits) -> ops.subtract(logits.slice(1, yes, yes + 1), logits.slice(1, no, no + 1)), activation);
    }

    private static int id(String model, TokenizerPipeline tokenizer, String word, int vocabulary) {
        int id = tokenizer.id(word).orElse(vocabulary);
        if (id >= vocabulary) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " has no token \"" + word + "\", so it cannot rerank by answering yes or no.");
        }
        return id;
    }

    @Override
    public int width() {
        return 2;
    }

    @Override
    public boolean perToken() {
        return false;
    }

    @Override
    public Tensor apply(Graph.Scope ops, Tensor rows) {
        Tensor x = logit.apply(ops, rows);
        return ops.concat(List.of(activation.apply(ops, x), ops.sigmoid(x)), 1);
    }
}
