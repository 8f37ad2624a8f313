package dev.isomer.models;

import dev.isomer.text.chat.ChatToolCall;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A model's request to run a {@link Tool}. Immutable. */
public final class ToolCall {
    private final ChatToolCall call;

    ToolCall(ChatToolCall call) {
        this.call = call;
    }

    /** Returns a call. The arguments must be a JSON object; a blank string stands for one with no members. */
    public static ToolCall of(String id, String name, String arguments) {
        return new ToolCall(
                ChatToolCall.of(Objects.requireNonNull(id, "id"), Objects.requireNonNull(name, "name"), arguments));
    }

    /** Returns what {@link Message#tool} refers to it by. A generated one is 9 letters and digits, the same on every run. */
    public String id() {
        return call.id();
    }

    /** Returns the tool's name. */
    public String name() {
        return call.name();
    }

    /** Returns the arguments, as a JSON object. */
    public String arguments() {
        return call.arguments();
    }

    ChatToolCall forChat() {
        return call;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ToolCall that && call.equals(that.call);
    }

    @Override
    public int hashCode() {
        return call.hashCode();
    }

    @Override
    public String toString() {
        return call.toString();
    }
}
