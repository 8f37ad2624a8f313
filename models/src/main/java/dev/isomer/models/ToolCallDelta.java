package dev.isomer.models;

import dev.isomer.text.chat.ChatCallDelta;
import java.util.Optional;

/**
 * A piece of a tool call, streamed as the model writes it. The pieces of one call, joined, are its {@link ToolCall#arguments}.
 * A call that turns out malformed or is cut off gets no last piece, so its pieces are never a whole JSON object. Immutable.
 */
public final class ToolCallDelta {
    private final ChatCallDelta delta;

    ToolCallDelta(ChatCallDelta delta) {
        this.delta = delta;
    }

    /** Returns how many calls the answer began before this one. */
    public int index() {
        return delta.index();
    }

    /** Returns the call's {@link ToolCall#id}. */
    public String id() {
        return delta.id();
    }

    /** Returns the tool's name. */
    public String name() {
        return delta.name();
    }

    /** Returns the next characters of the arguments' JSON. There is at least one. */
    public String arguments() {
        return delta.arguments();
    }

    /** Returns whether this is the call's first piece. */
    public boolean isFirst() {
        return delta.first();
    }

    /** Returns the whole call, if this is its last piece. */
    public Optional<ToolCall> completed() {
        return delta.call().map(ToolCall::new);
    }

    @Override
    public String toString() {
        return name() + "#" + index() + " " + arguments();
    }
}
