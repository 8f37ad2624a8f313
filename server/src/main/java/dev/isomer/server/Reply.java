package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.ScoredToken;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The JSON of one answer, whole or in chunks. Chats and completions differ only in their choices. */
abstract sealed class Reply permits ChatReply, CompletionReply {
    /** OpenAI's stand-in for the logarithm of 0, which JSON cannot hold. */
    private static final double IMPOSSIBLE = -9999;

    private final String id;
    private final String model;
    private final long created = Instant.now().getEpochSecond();

    Reply(String idPrefix, String model) {
        this.id = idPrefix + UUID.randomUUID().toString().replace("-", "");
        this.model = model;
    }

    abstract String objectName(boolean chunk);

    /** Returns the choice of an answer that is not streamed. */
    abstract Map<String, ?> whole(Generation answer);

    /** Returns the choices that open a stream, a chunk each. */
    abstract List<Map<String, ?>> opening();

    /** Returns the choice for a piece of text, with the scores of the tokens since the last piece. */
    abstract Map<String, ?> piece(String text, List<ScoredToken> scores);

    /** Passes the pieces that are not text to {@code stream}, each as the choice that it makes of the scores before it. */
    void listen(GenerationOptions.Builder options, Consumer<Function<List<ScoredToken>, Map<String, ?>>> stream) {}

    /** Returns the choice that closes a stream. */
    abstract Map<String, ?> closing(Generation answer, List<ScoredToken> scores);

    final Map<String, @Nullable Object> envelope(boolean chunk, List<Map<String, ?>> choices) {
        return OrderedJson.map(
                "id", id, "object", objectName(chunk), "created", created, "model", model, "choices", choices);
    }

    static Map<String, ?> choice(
            int index, String key, Object content, @Nullable Map<String, ?> logprobs, @Nullable String finishReason) {
        return OrderedJson.map("index", index, key, content, "logprobs", logprobs, "finish_reason", finishReason);
    }

    static String finishReason(Generation answer) {
        return switch (answer.finishReason()) {
            case MAX_TOKENS, CONTEXT_FULL -> "length";
            case TOOL_CALLS -> "tool_calls";
            default -> "stop";
        };
    }

    static double logprob(ScoredToken token) {
        return Double.isFinite(token.logProbability()) ? token.logProbability() : IMPOSSIBLE;
    }

    /** Spells part of a character by its bytes, as OpenAI does, so that two such tokens differ. */
    static String spelling(byte[] bytes) {
        String text = new String(bytes, StandardCharsets.UTF_8);
        return Arrays.equals(text.getBytes(StandardCharsets.UTF_8), bytes)
                ? text
                : "bytes:" + HexFormat.of().withPrefix("\\x").formatHex(bytes);
    }
}
