package dev.isomer.text.chat;

import java.io.IOException;

/** Turns the arguments of one call into JSON, a character at a time. Its caller checks that the whole is valid. */
interface ArgumentParser {
    /**
     * Adds to {@code json} what is certain after the next character, and returns whether that is the last. The first is the
     * one that opens the arguments.
     *
     * @throws IOException if the arguments are malformed
     */
    boolean accept(char c, StringBuilder json) throws IOException;
}
