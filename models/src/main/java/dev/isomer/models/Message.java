package dev.isomer.models;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One turn of a conversation. Immutable. */
public final class Message {
    private final String role;
    private final String content;

    private Message(String role, String content) {
        this.role = role;
        this.content = Objects.requireNonNull(content, "content");
    }

    /** Returns instructions for the whole conversation. Most templates want them first. */
    public static Message system(String content) {
        return new Message("system", content);
    }

    /** Returns something that the user said. */
    public static Message user(String content) {
        return new Message("user", content);
    }

    /** Returns an earlier answer of the model. */
    public static Message assistant(String content) {
        return new Message("assistant", content);
    }

    /** Returns the role as chat templates spell it. An open set. */
    public String role() {
        return role;
    }

    /** Returns the text. */
    public String content() {
        return content;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Message that && role.equals(that.role) && content.equals(that.content);
    }

    @Override
    public int hashCode() {
        return Objects.hash(role, content);
    }

    @Override
    public String toString() {
        return role + ": " + content;
    }
}
