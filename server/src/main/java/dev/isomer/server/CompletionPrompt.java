package dev.isomer.server;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.PendingGeneration;
import dev.isomer.models.TextModel;
import dev.isomer.models.TextScore;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One prompt of {@code /v1/completions}. */
sealed interface CompletionPrompt {
    int MOST = 2048;

    PendingGeneration start(TextModel model, GenerationOptions options, Consumer<String> onText);

    TextScore score(TextModel model, GenerationOptions options);

    /** Returns what is echoed. The model must have accepted the prompt. */
    String text(TextModel model);

    /** Returns the characters before the answer, if the prompt is not echoed. */
    int characters();

    record AsText(String text) implements CompletionPrompt {
        @Override
        public PendingGeneration start(TextModel model, GenerationOptions options, Consumer<String> onText) {
            return model.startCompletion(text, options, onText);
        }

        @Override
        public TextScore score(TextModel model, GenerationOptions options) {
            return model.score(text, options);
        }

        @Override
        public String text(TextModel model) {
            return text;
        }

        @Override
        public int characters() {
            return text.codePointCount(0, text.length());
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record AsIds(int[] ids) implements CompletionPrompt {
        @Override
        public PendingGeneration start(TextModel model, GenerationOptions options, Consumer<String> onText) {
            return model.startCompletion(ids, options, onText);
        }

        @Override
        public TextScore score(TextModel model, GenerationOptions options) {
            return model.score(ids, options);
        }

        @Override
        public String text(TextModel model) {
            return new String(model.spelling(ids), StandardCharsets.UTF_8);
        }

        @Override
        public int characters() {
            return 0;
        }
    }

    /** Reads a request's {@code prompt}: a string, an array of ids, or an array of those. */
    static List<CompletionPrompt> read(RequestFields request) {
        Object prompt = request.get("prompt");
        if (!(prompt instanceof List<?> batch) || batch.isEmpty() || batch.getFirst() instanceof Number) {
            return List.of(one(request, prompt));
        } else if (batch.size() > MOST) {
            throw request.invalid("prompt", "holds " + batch.size() + " prompts, and the limit is " + MOST);
        }
        return batch.stream().map(each -> one(request, each)).toList();
    }

    private static CompletionPrompt one(RequestFields request, @Nullable Object prompt) {
        if (prompt instanceof String text) {
            return new AsText(text);
        } else if (prompt instanceof List<?> ids
                && ids.stream().allMatch(id -> id instanceof Long n && n == n.intValue())) {
            return new AsIds(ids.stream().mapToInt(id -> ((Long) id).intValue()).toArray());
        }
        throw request.invalid("prompt", "must be a string, an array of token ids, or an array of those");
    }
}
