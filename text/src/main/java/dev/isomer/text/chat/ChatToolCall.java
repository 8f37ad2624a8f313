package dev.isomer.text.chat;

/** A model's request to run a tool. */
public record ChatToolCall(String id, String name, String arguments) {
    /** Returns a call. The arguments must be a JSON object; a blank string stands for one with no members. */
    public static ChatToolCall of(String id, String name, String arguments) {
        String json = arguments.isBlank() ? "{}" : arguments;
        var _ = JsonArguments.object(json, "The arguments of a tool call");
        return new ChatToolCall(id, name, json);
    }

    @Override
    public String toString() {
        return name + "(" + arguments + ")";
    }
}
