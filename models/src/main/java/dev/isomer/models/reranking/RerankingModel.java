package dev.isomer.models.reranking;

import dev.isomer.models.encoder.Batcher;
import dev.isomer.models.encoder.Encoder;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderTask;
import dev.isomer.models.encoder.Tokens;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A loaded reranker: a query and each window of a passage to a score, of which the passage gets its best. Thread-safe. */
public final class RerankingModel {
    /** The tokens of the windows that are in memory at once. */
    private static final int TOKENS_AT_ONCE = 1 << 20;

    /** A window has at least one part in so many for the passage. Each window repeats the query, so this bounds the work. */
    private static final int LEAST_SHARE = 32;

    /** Neighbouring windows have one part in so many in common, so that a sentence on their border is whole in one. */
    private static final int OVERLAP = 4;

    /**
     * A passage's result.
     *
     * @param relevance the sigmoid of the logit
     * @param tokens with those that every window repeats counted once
     */
    public record Score(float score, float relevance, int tokens) {}

    private final Tokenizer tokenizer;
    private final PairFormat format;
    private final int maxTokens;
    private final Batcher batcher;

    /** Loads a model. An instruction replaces that of a model which takes one. */
    public RerankingModel(EncoderLoader loader, @Nullable String instruction) {
        RerankerSettings settings = RerankerSettings.read(loader, instruction);
        boolean lowerCase =
                loader.parts().settings(EncoderLoader.MODULE_SETTINGS).bool("do_lower_case", false);
        TokenizerPipeline pipeline = lowerCase ? loader.tokenizer().lowerCased() : loader.tokenizer();
        tokenizer = pipeline.asTokenizer();
        format = settings.yesNo()
                ? new YesNoFormat(pipeline, settings.prompt())
                : new CrossEncoderFormat(tokenizer, settings.prompt(), loader.readsTypeIds());
        maxTokens = loader.maxTokens();
        int least = format.frame("").length();
        if (least >= maxTokens) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A limit of " + maxTokens + " tokens leaves no room beside the " + least
                            + " that the reranker puts around a query and a passage.");
        }
        Encoder encoder = loader.encoder(
                settings.generates() ? EncoderTask.TEXT_GENERATION : EncoderTask.SEQUENCE_CLASSIFICATION, maxTokens);
        String model = loader.parts().given().name();
        ScoreHead head = settings.generates()
                ? ScoreHead.ofAnswer(model, pipeline, encoder.width(), settings.activation())
                : settings.labelsAnswers()
                        ? ScoreHead.ofAnswer(0, 1, settings.activation())
                        : ScoreHead.ofLabel(model, encoder.width(), settings.activation());
        batcher = loader.batcher(encoder, head, maxTokens);
    }

    /** Returns the model's tokenizer. */
    public Tokenizer tokenizer() {
        return tokenizer;
    }

    /** Returns the most tokens of a window, with its query. */
    public int maxTokens() {
        return maxTokens;
    }

    /**
     * Scores passages.
     *
     * @param check may throw, on any worker, to end the call
     */
    public List<Score> score(String query, List<String> passages, Runnable check) {
        check.run();
        PairFrame frame = format.frame(query);
        List<int[]> texts = batcher.tokenize(passages.size(), check, i -> format.passage(passages.get(i)));
        int room = maxTokens - frame.length();
        if (room < Math.ceilDiv(maxTokens, LEAST_SHARE) && texts.stream().anyMatch(ids -> ids.length > room)) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The query takes " + frame.length() + " tokens, with those that the model adds. The model reads "
                            + maxTokens + " at once, which leaves too little room for a passage. Shorten the query.");
        }

        Score[] best = new Score[texts.size()];
        List<Window> waiting = new ArrayList<>();
        int tokens = 0;
        for (int passage = 0; passage < best.length; passage++) {
            int[] ids = texts.get(passage);
            for (int start : windowStarts(ids.length, room)) {
                Tokens pair = frame.around(ids, start, Math.min(start + room, ids.length));
                waiting.add(new Window(passage, pair, frame.length() + ids.length));
                tokens += pair.length();
                if (tokens >= TOKENS_AT_ONCE) {
                    keepBest(waiting, best, check);
                    waiting.clear();
                    tokens = 0;
                }
            }
        }
        keepBest(waiting, best, check);
        return List.of(best);
    }

    /** The last window ends with the passage, so that every window is full. */
    private static int[] windowStarts(int length, int room) {
        if (length <= room) {
            return new int[] {0};
        }
        int stride = room - room / OVERLAP;
        return IntStream.rangeClosed(0, Math.ceilDiv(length - room, stride))
                .map(window -> Math.min(window * stride, length - room))
                .toArray();
    }

    private record Window(int passage, Tokens pair, int passageTokens) {}

    private void keepBest(List<Window> windows, Score[] best, Runnable check) {
        float[][] rows = batcher.run(windows.stream().map(Window::pair).toList(), check);
        for (int i = 0; i < rows.length; i++) {
            Window window = windows.get(i);
            float score = rows[i][0];
            if (!Float.isFinite(score)) {
                throw new IsomerException(
                        Reason.IO,
                        "The reranker gave the score " + score
                                + ". Its weights are damaged or not finite, or its values overflow.");
            } else if (best[window.passage()] == null || score > best[window.passage()].score()) {
                best[window.passage()] = new Score(score, rows[i][1], window.passageTokens());
            }
        }
    }
}
