package dev.isomer.cli;

import dev.isomer.formats.file.TextFile;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The text that a command is given as a PROMPT, in a {@code --prompt-file}, or through a pipe. */
final class PromptText {
    static final String FILE = "Read the prompt from a text file; - is standard input.";

    private PromptText() {}

    /**
     * Returns any piped text and then the prompt, with a space between them, as Ollama joins them.
     *
     * @param ifNone the refusal when there is no text at all
     */
    static String read(Terminal terminal, @Nullable String prompt, @Nullable Path file, String ifNone) {
        if (prompt != null && file != null) {
            throw Flags.invalid("Give either a PROMPT or --prompt-file, not both.");
        } else if (file != null && StandardInput.isNamedBy(file)) {
            return nonEmpty(StandardInput.text(terminal, ", which holds the prompt"), "Standard input is empty.");
        }
        String given = file != null
                ? nonEmpty(TextFile.read(file), "The prompt file " + file + " is empty.")
                : Flags.text(Objects.requireNonNullElse(prompt, ""));
        String piped = terminal.piped()
                ? StandardInput.text(
                        terminal,
                        ", which goes before the prompt. To do without it, add < " + StandardInput.NULL_DEVICE
                                + " to the command")
                : "";
        if (prompt == null && file == null) {
            return nonEmpty(piped, ifNone);
        }
        return piped.isEmpty() || given.isEmpty() ? piped + given : piped + " " + given;
    }

    private static String nonEmpty(String text, String refusal) {
        if (text.isEmpty()) {
            throw Flags.invalid(refusal);
        }
        return text;
    }
}
