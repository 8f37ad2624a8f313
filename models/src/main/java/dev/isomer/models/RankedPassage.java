package dev.isomer.models;

import dev.isomer.models.reranking.RerankingModel;

/** A passage with its score for a query. Immutable. */
public final class RankedPassage {
    private final int index;
    private final String text;
    private final RerankingModel.Score result;

    RankedPassage(int index, String text, RerankingModel.Score result) {
        this.index = index;
        this.text = text;
        this.result = result;
    }

    /** Returns its place in the list that was ranked. */
    public int index() {
        return index;
    }

    /** Returns the passage. */
    public String text() {
        return text;
    }

    /** Returns the score, as sentence-transformers gives it. Some models give a logit, and others a number from 0 to 1. */
    public float score() {
        return result.score();
    }

    /** Returns a score from 0 to 1, whatever the model's own scale: the sigmoid of its logit. */
    public float relevance() {
        return result.relevance();
    }

    /** Returns the tokens of the query and the whole passage, with those that the model adds counted once. */
    public int tokens() {
        return result.tokens();
    }

    @Override
    public String toString() {
        return "RankedPassage[index " + index + ", score " + score() + ", " + tokens() + " tokens]";
    }
}
