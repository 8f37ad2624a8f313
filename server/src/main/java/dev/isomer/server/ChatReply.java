package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.ToolCall;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The answer of {@code /v1/chat/completions}. */
final class ChatReply extends Reply {
    ChatReply(String model, boolean scored) {
        super("chatcmpl-", model, scored);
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
        if (calls) {
            message.put(
                    "tool_calls",
                    answer.toolCalls().stream().map(ChatReply::call).toList());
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
    List<Map<String, ?>> closing(Generation answer, List<ScoredToken> scores) {
        List<Map<String, ?>> choices = new ArrayList<>();
        for (ToolCall made : answer.toolCalls()) {
            Map<String, @Nullable Object> call = call(made);
            call.put("index", choices.size());
            choices.add(choice("delta", Map.of("tool_calls", List.of(call)), List.of(), null));
        }
        choices.add(choice("delta", Map.of(), scores, answer));
        return choices;
    }

    private static Map<String, @Nullable Object> call(ToolCall call) {
        Map<String, ?> function = OrderedJson.map("name", call.name(), "arguments", call.arguments());
        return OrderedJson.map("id", call.id(), "type", "function", "function", function);
    }

    @Override
    Map<String, ?> logprobs(List<ScoredToken> scores) {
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
        return OrderedJson.map("token", spelling(token), "logprob", logprob(token), "bytes", unsigned);
    }
}
