package dev.isomer.text.chat;

import java.util.List;
import java.util.Optional;

/**
 * One turn of a conversation.
 *
 * @param role as chat templates spell it
 * @param reasoning the thoughts before an assistant's text; may be empty
 * @param toolCallId for a tool's result, the id of its call
 * @param name the participant's
 */
public record ChatMessage(
        String role,
        String content,
        String reasoning,
        List<ChatToolCall> toolCalls,
        Optional<String> toolCallId,
        Optional<String> name) {
    public static ChatMessage system(String content) {
        return new ChatMessage("system", content, "", List.of(), Optional.empty(), Optional.empty());
    }

    public static ChatMessage user(String content) {
        return new ChatMessage("user", content, "", List.of(), Optional.empty(), Optional.empty());
    }

    public static ChatMessage assistant(String content) {
        return assistant(content, List.of());
    }

    public static ChatMessage assistant(String content, List<ChatToolCall> toolCalls) {
        return new ChatMessage("assistant", content, "", toolCalls, Optional.empty(), Optional.empty());
    }

    public static ChatMessage tool(String callId, String content) {
        return new ChatMessage("tool", content, "", List.of(), Optional.of(callId), Optional.empty());
    }

    public ChatMessage withName(String participant) {
        return new ChatMessage(role, content, reasoning, toolCalls, toolCallId, Optional.of(participant));
    }

    ChatMessage withReasoning(String thoughts) {
        return new ChatMessage(role, content, thoughts, toolCalls, toolCallId, name);
    }
}
