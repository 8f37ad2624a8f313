package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.ChatMessage;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One turn of a conversation. Immutable. */
public final class Message {
    private final String role;
    private final String content;
    private final String reasoning;
    private final List<ToolCall> toolCalls;
    private final @Nullable String toolCallId;
    private final @Nullable String name;

    private Message(
            String role,
            String content,
            String reasoning,
            List<ToolCall> toolCalls,
            @Nullable String toolCallId,
            @Nullable String name) {
        this.reasoning = Objects.requireNonNull(reasoning, "reasoning");
        this.name = name;
        this.toolCalls = List.copyOf(toolCalls);
        this.toolCallId = toolCallId;
        this.role = role;
        this.content = Objects.requireNonNull(content, "content");
    }

    /** Returns instructions for the whole conversation. Most templates want them first. */
    public static Message system(String content) {
        return new Message("system", content, "", List.of(), null, null);
    }

    /** Returns something that the user said. */
    public static Message user(String content) {
        return new Message("user", content, "", List.of(), null, null);
    }

    /** Returns an earlier answer of the model. */
    public static Message assistant(String content) {
        return assistant(content, List.of());
    }

    /** Returns an earlier answer of the model that called tools. Its text may be empty. */
    public static Message assistant(String content, List<ToolCall> toolCalls) {
        return new Message("assistant", content, "", toolCalls, null, null);
    }

    /** Returns the result of the call with this {@link ToolCall#id}, which an earlier message must hold. */
    public static Message tool(String callId, String content) {
        return new Message("tool", content, "", List.of(), Objects.requireNonNull(callId, "callId"), null);
    }

    /**
     * Returns this message as that of a named participant. Where the chat template does not write the name, it goes before
     * the text, as in {@code Ann: Hello}. A tool's result takes none.
     */
    public Message withName(String name) {
        if (name.isEmpty() || toolCallId != null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    name.isEmpty()
                            ? "A participant's name cannot be empty."
                            : "A tool's result takes no name: its call says which tool it is from.");
        }
        return new Message(role, content, reasoning, toolCalls, null, name);
    }

    /** Returns this assistant's message with the thoughts that led to it. The chat template decides whether the model sees them. */
    public Message withReasoning(String thoughts) {
        if (!role.equals("assistant")) {
            throw new IsomerException(Reason.INVALID_INPUT, "Only an assistant's message has thoughts.");
        }
        return new Message(role, content, thoughts, toolCalls, null, name);
    }

    /** Returns the thoughts of an assistant's message, which may be empty. */
    public String reasoning() {
        return reasoning;
    }

    /** Returns the participant's name, if the message has one. */
    public Optional<String> name() {
        return Optional.ofNullable(name);
    }

    /** Returns the role as chat templates spell it. An open set. */
    public String role() {
        return role;
    }

    /** Returns the text. */
    public String content() {
        return content;
    }

    /** Returns the calls of an assistant's message. */
    public List<ToolCall> toolCalls() {
        return toolCalls;
    }

    /** Returns, for a tool's result, the id of its call. */
    public Optional<String> toolCallId() {
        return Optional.ofNullable(toolCallId);
    }

    ChatMessage forChat() {
        return new ChatMessage(
                role,
                content,
                reasoning,
                toolCalls.stream().map(ToolCall::forChat).toList(),
                toolCallId(),
                name());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Message that
                && role.equals(that.role)
                && content.equals(that.content)
                && reasoning.equals(that.reasoning)
                && toolCalls.equals(that.toolCalls)
                && Objects.equals(toolCallId, that.toolCallId)
                && Objects.equals(name, that.name);
    }

    @Override
    public int hashCode() {
        return Objects.hash(role, content, reasoning, toolCalls, toolCallId, name);
    }

    @Override
    public String toString() {
        return role + (name == null ? "" : " " + name) + ": " + content + (toolCalls.isEmpty() ? "" : toolCalls);
    }
}
