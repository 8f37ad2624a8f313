package dev.isomer.models;

import java.time.Duration;
import java.util.List;

/** How likely a model finds a text. Immutable. */
public final class TextScore {
    private final int[] ids;
    private final List<ScoredToken> tokens;
    private final Duration time;

    TextScore(int[] ids, List<ScoredToken> tokens, Duration time) {
        this.ids = ids;
        this.tokens = List.copyOf(tokens);
        this.time = time;
    }

    /** Returns a copy of the text's ids. There is at least one. */
    public int[] ids() {
        return ids.clone();
    }

    /** Returns an entry for each of the {@link #ids} after the first, which follows nothing. */
    public List<ScoredToken> logProbabilities() {
        return tokens;
    }

    /** Returns the sum of the tokens' log-probabilities, added in order. */
    public double logProbability() {
        double sum = 0;
        for (ScoredToken token : tokens) {
            sum += token.logProbability();
        }
        return sum;
    }

    /** Returns e to the power of minus the tokens' mean log-probability. It is NaN for a text of one token. */
    public double perplexity() {
        return StrictMath.exp(-logProbability() / tokens.size());
    }

    /** Returns the model's time on the text. Waiting for other callers is left out. */
    public Duration time() {
        return time;
    }

    @Override
    public String toString() {
        return "perplexity " + perplexity() + " over " + tokens.size() + " tokens";
    }
}
