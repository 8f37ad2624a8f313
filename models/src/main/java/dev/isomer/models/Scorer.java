package dev.isomer.models;

import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.sampling.Distribution;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.tokenizer.StreamDecoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Turns logits into log-probabilities, in one way for a generated token and for a given one. Thread-safe. */
final class Scorer {
    private final TextFormat format;
    private final GenerationOptions options;

    Scorer(TextFormat format, GenerationOptions options) {
        this.format = format;
        this.options = options;
    }

    /** Checks a text, waits for the call's turn, and scores it. */
    TextScore scoreText(ModelCall call, int[] ids, int contextLength) {
        if (ids.length == 0) {
            throw new IsomerException(Reason.INVALID_INPUT, "The text is empty: it has no token to score.");
        } else if (ids.length > contextLength) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The text has " + ids.length + " tokens, but the context holds " + contextLength + ".");
        }
        call.requireInVocabulary("The text", ids);
        // Nothing follows the last token, so it is never read.
        call.join(ids.length - 1);
        List<ScoredToken> tokens = new ArrayList<>();
        Consumer<ScoredToken> keep = tokens::add;
        Consumer<? super ScoredToken> listener = options.promptListener();
        try (SharedDecoder.Text text = call.begin()) {
            Duration time = read(text, ids, ids.length - 1, listener == null ? keep : keep.andThen(listener));
            return new TextScore(ids, tokens.subList(1, tokens.size()), time);
        }
    }

    /**
     * Appends the first {@code count} ids to an empty text, a step at a time, and returns the time of the steps.
     *
     * @param listener gets the first id, with NaN, and then each that follows one of those appended
     */
    Duration read(SharedDecoder.Text text, int[] ids, int count, Consumer<? super ScoredToken> listener) {
        listener.accept(token(ids[0], Double.NaN, List.of()));
        Duration time = Duration.ZERO;
        for (int done = 0; done < count; ) {
            int[] step = Arrays.copyOfRange(ids, done, Math.min(count, done + text.knownNow()));
            int[] following = Arrays.copyOfRange(ids, done + 1, Math.min(ids.length, done + 1 + step.length));
            ScoredToken[] scores = new ScoredToken[following.length];
            time = time.plus(text.appendKnown(
                    step,
                    rows -> rows.forEach((logits, row) -> {
                        if (row < following.length) {
                            scores[row] = score(following[row], logits);
                        }
                    })));
            Arrays.asList(scores).forEach(listener);
            done += step.length;
        }
        return time;
    }

    ScoredToken score(int token, float[] logits) {
        Distribution distribution = new Distribution(logits);
        List<ScoredToken> likeliest = new ArrayList<>();
        for (int other : distribution.likeliest(options.logProbabilities().orElse(0))) {
            likeliest.add(token(other, distribution.logProbability(other), List.of()));
        }
        return token(token, distribution.logProbability(token), likeliest);
    }

    private ScoredToken token(int id, double logProbability, List<ScoredToken> likeliest) {
        StreamDecoder alone = format.newStream();
        return new ScoredToken(id, alone.accept(id) + alone.finish(), format.bytes(id), logProbability, likeliest);
    }
}
