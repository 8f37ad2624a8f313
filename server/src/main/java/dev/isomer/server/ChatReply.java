package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.ToolCallDelta;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The answer of {@code /v1/chat/completions}. */
final class ChatReply extends Reply {
    ChatReply(String model) {
        super("chatcmpl-", model);
    }

    @Override
    String objectName(boolean chunk) {
        return chunk ? "chat.completion.chunk" : "chat.completion";
    }

    @Override
    Map<String, ?> whole(Generation answer) {
        boolean calls = !answer.toolCalls().isEmpty();
        Map<String, @Nullable Object> message = OrderedJson.map(
                "role",
                "assistant",
                "content",
                calls && answer.text().isEmpty() ? null : answer.text(),
                "refusal",
                null);
        if (!answer.reasoning().isEmpty()) {
            message.put("reasoning_content", answer.reasoning());
        }
        if (calls) {
            message.put(
                    "tool_calls",
                    answer.toolCalls().stream()
                            .map(made -> call(made.id(), made.name(), made.arguments()))
                            .toList());
        }
        return choice("message", message, answer.logProbabilities(), answer);
    }

    @Override
    List<Map<String, ?>> opening() {
        return List.of(choice("delta", OrderedJson.map("role", "assistant", "content", ""), List.of(), null));
    }

    @Override
    Map<String, ?> piece(String text, List<ScoredToken> scores) {
        return choice("delta", Map.of("content", text), scores, null);
    }

    @Override
    void listen(GenerationOptions.Builder options, Consumer<Function<List<ScoredToken>, Map<String, ?>>> stream) {
        Consumer<Map<String, ?>> send = delta -> stream.accept(scores -> choice("delta", delta, scores, null));
        options.reasoningListener(piece -> send.accept(Map.of("reasoning_content", piece)));
        options.toolCallListener(piece -> send.accept(Map.of("tool_calls", List.of(delta(piece)))));
    }

    /** Clients join every string of a call's pieces, so only the first has the id and the name. */
    private static Map<String, ?> delta(ToolCallDelta piece) {
        Map<String, @Nullable Object> entry = piece.isFirst()
                ? call(piece.id(), piece.name(), piece.arguments())
                : OrderedJson.map("function", Map.of("arguments", piece.arguments()));
        entry.put("index", piece.index());
        return entry;
    }

    @Override
    Map<String, ?> closing(Generation answer, List<ScoredToken> scores) {
        return choice("delta", Map.of(), scores, answer);
    }

    private static Map<String, @Nullable Object> call(String id, String name, String arguments) {
        Map<String, ?> function = OrderedJson.map("name", name, "arguments", arguments);
        return OrderedJson.map("id", id, "type", "function", "function", function);
    }

    private static Map<String, ?> choice(
            String key, Object content, List<ScoredToken> scores, @Nullable Generation finished) {
        return choice(
                0,
                key,
                content,
                scores.isEmpty() ? null : logprobs(scores),
                finished == null ? null : finishReason(finished));
    }

    private static Map<String, ?> logprobs(List<ScoredToken> scores) {
        List<Map<String, ?>> content = new ArrayList<>();
        for (ScoredToken token : scores) {
            Map<String, @Nullable Object> entry = entry(token);
            entry.put(
                    "top_logprobs",
                    token.alternatives().stream().map(ChatReply::entry).toList());
            content.add(entry);
        }
        return OrderedJson.map("content", content, "refusal", null);
    }

    private static Map<String, @Nullable Object> entry(ScoredToken token) {
        byte[] bytes = token.bytes();
        int[] unsigned = IntStream.range(0, bytes.length)
                .map(i -> Byte.toUnsignedInt(bytes[i]))
                .toArray();
        return OrderedJson.map("token", spelling(bytes), "logprob", logprob(token), "bytes", unsigned);
    }
}
