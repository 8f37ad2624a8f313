package dev.isomer.text.chat;

import java.util.Optional;

/**
 * The next piece of a call's arguments.
 *
 * @param index how many calls the answer began before this one
 * @param first whether it is the call's first piece
 * @param call with its last piece, the whole call
 */
public record ChatCallDelta(
        int index, String id, String name, String arguments, boolean first, Optional<ChatToolCall> call) {}
